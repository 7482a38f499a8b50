// Every pair of features meets in some chat, which is stopped at one request, killed at another, and must end right.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rowOf } from '../modes/csv-support.ts';
import { REVIEWER, verdict } from '../modes/support.ts';
import { ATTENDED, inRepository } from '../safety/support.ts';
import { call } from '../support/coppice.ts';
import { seed, timeout } from '../support/random-tree.ts';
import { bash, everyone, FULL, heard, lastOf, reportsIn, task } from './driving.ts';

const MODES = { chat: [], swarm: ['--swarm'], plan: ['--plan'], goal: ['--verify', 'test -f KID.txt'] };
const FEATURES = ['checkout', 'schema', 'check', 'chain', 'background', 'mcp', 'csv', 'code'];
const SCHEMA = { type: 'object', required: ['by'] };

const pairsIn = (names) => names.flatMap((name, index) => names.slice(index + 1).map((other) => `${name} ${other}`));

/** Takes seeded random chats, for as long as they bring a pair that no earlier one had. */
function chatsThatCoverAllPairs() {
  const chat = fc.record({
    mode: fc.constantFrom(...Object.keys(MODES)),
    features: fc.subarray(FEATURES, { minLength: 3, maxLength: 6 }),
    stopAt: fc.integer({ min: 1, max: 5 }),
    killAfter: fc.integer({ min: 1, max: 4 }),
  });
  const unmet = new Set(Object.keys(MODES).flatMap((mode) => pairsIn([mode, ...FEATURES])));
  const candidates = fc.sample(chat, { seed, numRuns: 400 });
  const chosen = [];
  const fresh = ({ mode, features }) => pairsIn([mode, ...features]).filter((pair) => unmet.has(pair));
  while (unmet.size > 0) {
    const best = candidates.reduce((a, b) => (fresh(b).length > fresh(a).length ? b : a));
    for (const pair of fresh(best)) unmet.delete(pair);
    chosen.push(best);
  }
  return chosen;
}

/** A model that makes these calls in order, each until it has gone through, and then answers. */
const agent =
  (calls, answer) =>
  ({ messages }) => {
    const succeeded = new Set(messages.filter(({ role, isError }) => role === 'tool' && !isError).map(({ id }) => id));
    const made = messages.flatMap(({ toolCalls = [] }) => toolCalls).filter(({ id }) => succeeded.has(id));
    const next = calls.filter(Boolean).find(({ toolCalls: [{ name }] }) => !made.some((each) => each.name === name));
    return next ?? answer;
  };

function scriptsFor(mode, has) {
  const options = {
    isolation: has('checkout') ? 'checkout' : undefined,
    schema: has('schema') ? SCHEMA : undefined,
    check: has('check') ? 'test -f KID.txt' : undefined,
  };
  const kids = has('chain') ? ['KID', 'NEXT'] : ['KID'];
  const tasks = kids.map((name) => task(name, options));
  const kid = (name) =>
    agent(
      [
        has('mcp') && call('mcp__mock__peek', { text: name }),
        has('code') && call('run_code', { code: 'console.log(6 * 7)' }),
        bash(`echo ${name} > ${name}.txt`),
      ],
      JSON.stringify({ by: name }),
    );
  const start = [
    call('delegate', { [has('chain') ? 'chain' : 'tasks']: tasks, background: has('background') }),
    has('csv') && call('csv_job', { csv: 'in.csv', out: 'out.csv', instruction: 'EACH' }),
  ];
  const merge = has('checkout') && call('merge_agent', { id: has('chain') ? 'birch' : 'alder' });
  function root(request) {
    if (mode === 'plan' && !heard(request).includes('approved your plan')) return '1. Delegate.';
    const awaited = kids.length + (has('csv') ? 1 : 0);
    const isAllIn = reportsIn(request).filter(({ state }) => state === 'completed').length >= awaited;
    return isAllIn ? agent([...start, merge], 'All is in.')(request) : agent(start, 'Waiting.')(request);
  }
  const scripts = { ROOT: root, KID: kid('KID'), NEXT: kid('NEXT'), EACH: (request) => `${2 * rowOf(request).n}` };
  return { kids, scripts: { ...scripts, [REVIEWER]: () => verdict('met') } };
}

const chats = chatsThatCoverAllPairs().map((chat) => [chat.mode, chat.features.join(', '), chat]);

test.for(chats)('%s with %s', { timeout }, async ([, , { mode, features, stopAt, killAfter }]) => {
  const has = (feature) => features.includes(feature);
  const { kids, scripts } = scriptsFor(mode, has);
  const signals = [
    { signal: 'SIGINT', left: stopAt },
    { signal: 'SIGKILL', left: killAfter },
  ];
  let running;
  let due;
  const disturbed = (script) => (request) => {
    const reply = script(request);
    if (!due) return reply;
    // A short chat is cut at its last request.
    if (--due.left > 0 && reply !== 'All is in.') return reply;
    if (!due.sent) running.signal(due.signal);
    Object.assign(due, { left: 0, sent: true });
    return { text: 'Never sent.', hangAfter: 0 };
  };
  const agents = Object.fromEntries(Object.entries(scripts).map(([name, script]) => [name, disturbed(script)]));
  const coppice = await inRepository({ agents, files: { 'in.csv': 'n\n1\n2\n' } });
  const args = [join(import.meta.dirname, '../investigations/mock-mcp.mjs'), join(coppice.root, 'pids')];
  const mock = { command: process.execPath, args, env: { OBEYS_SIGTERM: '1' } };
  if (has('mcp')) coppice.write(join(coppice.home, 'mcp.json'), JSON.stringify({ mcpServers: { mock } }));

  const flags = [...FULL, ...MODES[mode], ...(has('code') ? ['--set', 'tools=run_code'] : []), ATTENDED];
  const exits = [];
  do {
    due = signals.shift();
    running =
      exits.length > 0 ? coppice.resume(ATTENDED) : coppice.run(has('csv') ? 'ROOT, with a CSV' : 'ROOT', ...flags);
    running
      .event(({ type, answer }) => type === 'approval' && !answer)
      .then(
        ({ id }) => coppice.cli('approve', id),
        () => {},
      );
    exits.push(await running.exited);
  } while (due);

  expect(exits).toMatchObject([
    { done: { state: 'stopped' } },
    { signal: 'SIGKILL' },
    { code: 0, result: 'All is in.' },
  ]);
  const tree = everyone(await coppice.show());
  expect(tree.filter(({ state }) => state !== 'completed')).toEqual([]);
  const reports = reportsIn(lastOf(coppice, 'ROOT'));
  for (const name of kids) {
    const [report, ...repeats] = reports.filter((each) => each.task === name);
    expect([JSON.parse(report.text), repeats]).toEqual([{ by: name }, []]);
    expect(report.saw.includes('its check passed')).toBe(has('check'));
    expect(coppice.read(`${name}.txt`)).toBe(`${name}\n`);
    const results = heard(lastOf(coppice, name));
    expect([results.includes(`peek {"text":"${name}"}`), /^42$/m.test(results)]).toEqual([has('mcp'), has('code')]);
  }
  const table = existsSync(join(coppice.workspace, 'out.csv')) && coppice.read('out.csv');
  expect(table).toBe(has('csv') && 'n,status,result,error\n1,completed,2,\n2,completed,4,\n');
});
