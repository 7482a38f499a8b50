import { expect, test } from 'vitest';
import { UserError } from '../../src/protocol/errors.ts';
import { checkOverrides, describeSetting, parseOverrides } from '../../src/settings/index.ts';

test('typed values take the type of their key', () => {
  const pairs = [
    'subagents.depth=5',
    'subagents.depth = 0',
    'budget.usd=.5',
    'model=123',
    'otherProviders.enabled=false',
    'otherProviders.allowed=openai, google',
    'providers.lab.baseUrl=http://127.0.0.1:1/v1?a=b',
    'allow=bash(echo a, b=c)',
    'allow=["read", "mcp__tracker__*"]',
  ];
  expect(parseOverrides(pairs)).toEqual({
    'subagents.depth': 0,
    'budget.usd': 0.5,
    model: '123',
    'otherProviders.enabled': false,
    'otherProviders.allowed': ['openai', 'google'],
    'providers.lab.baseUrl': 'http://127.0.0.1:1/v1?a=b',
    allow: ['bash(echo a, b=c)', 'read', 'mcp__tracker__*'],
  });
});

test.each([
  ['subagents.depth', /KEY=VALUE/],
  ['subagents.depth=', /whole number/],
  ['subagents.depth=-1', /0 or more/],
  ['subagents.parallel=0', /1 or more/],
  ['subagents.total=1.5', /whole number/],
  ['subagents.minutes=999999', /24 days/],
  ['budget.usd=1,5', /number above 0/],
  ['budget.usd=1e999', /number above 0/],
  ['otherProviders.enabled=null', /true or false/],
  ['notify.webhook=localhost:80', /http:\/\//],
  ['agents.my.agent.modle=x', /nearest is "agents.my.agent.model"/],
  ['constructor=1', /no setting/],
  ['deny=bash(rm', /tool\(pattern\).*not "bash\(rm"/],
  ['deny=bash()', /tool\(pattern\)/],
  ['deny=Bash(rm *)', /not "Bash\(rm \*\)"/],
  ['deny=wirte', /not "wirte"/],
])('%s is refused with the cause', (pair, message) => {
  expect(() => parseOverrides([pair])).toThrow(UserError);
  expect(() => parseOverrides([pair])).toThrow(message);
});

test('values from the API may be nested, and are never coerced', () => {
  expect(checkOverrides({ budget: { usd: 3 }, model: null })).toEqual({ 'budget.usd': 3 });
  expect(() => checkOverrides({ 'budget.usd': '3' })).toThrow(/must be a number/);
  expect(() => checkOverrides({ deny: 'bash' })).toThrow(/must be a list/);
});

test('every key has a description, named ones too', () => {
  expect(describeSetting('providers.ollama.concurrency')).toMatch(/at once/);
  expect(() => describeSetting('budget.eur')).toThrow(/budget.usd/);
});
