import { describe, expect, test } from 'vitest';
import { formatTopUp } from '../../src/protocol/format.ts';
import { openApp } from '../runtime/driving.ts';
import { call, delegate, setUp } from '../support/coppice.ts';
import { ATTENDED, asked, heard } from './support.ts';

const tokens = ({ usage }) => usage.inputTokens + usage.outputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
const inTree = (agent, measure) => agent.children.reduce((sum, child) => sum + inTree(child, measure), measure(agent));
const TEN_THOUSAND = { input: 9500, output: 500, cacheRead: 0, cacheWrite: 0 };

/** Makes a new call in each reply, until it is told to close or has made `steps`. */
const spender =
  (steps = Infinity) =>
  ({ step, messages }) => {
    const closes = step >= steps || messages.at(-1).text.includes('This run ends now');
    return {
      ...(closes ? { text: `Got to step ${step}.` } : call('glob', { pattern: `*.${step}` })),
      usage: TEN_THOUSAND,
    };
  };

describe('a budget', () => {
  test('holds parallel children to the turn, and each returns its partial work', async () => {
    const coppice = await setUp({
      agents: { ROOT: [delegate(['KID-1', 'KID-2', 'KID-3']), 'Out of budget.'], KID: spender() },
    });
    await coppice.run('ROOT', '--set', 'budget.tokens=100000').exited;
    const tree = await coppice.show();
    expect(inTree(tree, tokens)).toBeGreaterThan(70_000);
    expect(inTree(tree, tokens)).toBeLessThan(110_000);
    expect(inTree(tree, ({ usage }) => usage.modelCalls)).toBe(coppice.requests.length);
    for (const child of tree.children) {
      expect(child).toMatchObject({ state: 'failed', reason: 'budget', result: expect.stringContaining('Got to') });
    }
  });

  test.each([
    ['tokens', 300_000, tokens],
    ['usd', 1, ({ usage }) => usage.costUsd],
  ])('in %s covers a whole subtree, and leaves its siblings alone', async (unit, limit, measure) => {
    const coppice = await setUp({
      agents: {
        ROOT: [
          { toolCalls: [...delegate('LEAD', { budget: { [unit]: limit } }).toolCalls, ...delegate('FREE').toolCalls] },
          'Done.',
        ],
        LEAD: [delegate(['KID-1', 'KID-2', 'KID-3', 'KID-4']), 'They ran out.', 'They ran out.'],
        KID: spender(),
        FREE: spender(40),
      },
    });
    expect((await coppice.run('ROOT').exited).code).toBe(0);
    const [lead, free] = (await coppice.show()).children;
    expect(inTree(lead, measure)).toBeGreaterThan(limit * 0.75);
    expect(inTree(lead, measure)).toBeLessThan(limit * 1.1);
    expect(lead.budget.spent[unit]).toBeCloseTo(inTree(lead, measure));
    expect(lead.children.map(({ reason }) => reason)).toEqual(Array(4).fill('budget'));
    expect(free.state).toBe('completed');
  });

  test.each([
    ['tokens', 200_000, tokens],
    ['usd', 2, ({ usage }) => usage.costUsd],
  ])('in %s holds when eight replies suddenly grow as long as they may', async (unit, limit, measure) => {
    const kids = Array.from({ length: 8 }, (_, index) => `KID-${index}`);
    function rambler({ step, messages, body }) {
      if (messages.at(-1).text.includes('This run ends now')) return 'Summary.';
      if (step === 0) return call('glob', { pattern: '*' });
      return { text: `Part ${step}.`, finish: 'length', usage: { output: body.max_tokens } };
    }
    const coppice = await setUp({ agents: { ROOT: [delegate(kids), 'Out of budget.'], KID: rambler } });
    await coppice.run('ROOT', '--set', `budget.${unit}=${limit}`).exited;
    const tree = await coppice.show();
    expect(inTree(tree, measure)).toBeGreaterThan(limit * 0.6);
    expect(inTree(tree, measure)).toBeLessThan(limit * 1.1);
    expect(tree.children.map(({ reason }) => reason)).toEqual(Array(8).fill('budget'));
  });

  test('holds when attempts that are paid for keep breaking', async () => {
    const usage = { ...TEN_THOUSAND, input: 30_000 };
    const breaks = () => ({ text: 'A false start', errorAfter: 2, usage });
    const coppice = await setUp({ agents: { ROOT: breaks } });
    const { done } = await coppice.run(`ROOT ${'word '.repeat(20_000)}`, '--set', 'budget.tokens=70000').exited;
    expect(done).toMatchObject({ state: 'failed', reason: 'budget' });
    expect(tokens(done)).toBeGreaterThan(30_000);
    expect(tokens(done)).toBeLessThan(70_000);
  });

  test("reserves a long prompt at the long prompt's price", async () => {
    // Past 100,000 tokens this model costs five times as much: about $0.09 for this prompt, in place of $0.02.
    const coppice = await setUp({ agents: { ROOT: ['Read.'] } });
    const args = ['run', '--json', '--model', 'anthropic/claude-haiku-5-5', '--set', 'budget.usd=0.04'];
    const { done } = await coppice.start(args, { stdin: `ROOT ${'word '.repeat(100_000)}` }).exited;
    expect([done.reason, coppice.requests.length]).toEqual(['budget', 0]);
  });

  test("comes out of the parent's remainder, however much a task asks for", async () => {
    const coppice = await setUp({
      agents: {
        ROOT: [delegate('LEAD', { budget: { tokens: 100_000 } }), 'Done.'],
        LEAD: [delegate('KID', { budget: { tokens: 5_000_000 } }), 'It ran out.'],
        KID: spender(),
      },
    });
    await coppice.run('ROOT').exited;
    const [lead] = (await coppice.show()).children;
    expect(inTree(lead, tokens)).toBeLessThan(110_000);
    expect(lead.children[0].detail).toMatch(/LEAD \(alder\) has used .* of its 100k tokens/);
  });

  test('is topped up with nothing redone', async () => {
    const coppice = await setUp({
      agents: { ROOT: [delegate('KID', { budget: { tokens: 60_000 } }), 'Done.'], KID: spender(7) },
    });
    const run = coppice.run('ROOT', ATTENDED);
    const { id, question } = await asked(run, 'budget');
    expect(question).toMatchObject({ owner: 'KID (alder)', topUp: '60k tokens', raise: { to: '120k tokens' } });
    await coppice.cli('approve', id);
    expect((await run.exited).code).toBe(0);
    expect(coppice.requestsOf('KID').map(({ step }) => step)).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
    expect((await coppice.cli('show', 'alder')).stdout).toContain('Budget: 80k of 120k tokens');
  });

  test('is granted anew when the parent resumes the task', async () => {
    const coppice = await setUp({
      agents: {
        ROOT: [
          delegate('KID', { budget: { tokens: 60_000 } }),
          call('message_agent', { id: 'alder', message: 'Go on.' }),
          call('wait_agents', {}),
          'Done.',
        ],
        KID: spender(7),
      },
    });
    await coppice.run('ROOT').exited;
    expect(heard(coppice, 'ROOT')).toMatch(/reason="budget"[\s\S]*state="completed"/);
  });

  test('in dollars is refused where the price is unknown', async () => {
    const coppice = await setUp({ wire: 'chat', agents: { ROOT: [delegate('KID', { budget: { usd: 1 } }), 'Done.'] } });
    await coppice.run('ROOT').exited;
    expect(heard(coppice, 'ROOT')).toContain('give the budget in tokens');
  });
});

describe('a top-up', () => {
  const KIDS = ['KID-1', 'KID-2', 'KID-3'];
  const allPaused = (live) => live.until(() => KIDS.every((name) => live.agent(name)?.reason === 'approval'));
  const nextQuestion = (live, before) =>
    live.until(() => live.store.approvals.pending().find(({ id }) => id !== before.id));

  test('names the budget that it gives, and follows a change of the settings without doubling it', async () => {
    const coppice = await setUp({ agents: { ROOT: spender() } });
    const budget = (usd) => coppice.cli('config', 'set', 'budget.usd', usd);
    await budget('0.2');
    const live = openApp(coppice);
    await live.start();
    const [first] = await live.asked();
    expect(formatTopUp(first.question)).toMatch(/used \$0\.1\d of its \$0\.20, .* raises the budget to \$0\.40\./);

    await budget('0.3');
    const second = await nextQuestion(live, first);
    expect(live.store.approvals.get(first.id).answer.verdict).toBe('withdrawn');
    expect(second.question.raise).toMatchObject({ from: '$0.30', to: '$0.60' });

    await live.answer(second, 'once');
    const third = await nextQuestion(live, second);
    expect(third.question.raise.from).toBe('$0.60');

    // The answer comes before the change has been noticed.
    await Promise.all([live.configure({ 'budget.usd': 0.5 }), live.answer(third, 'once')]);
    expect((await nextQuestion(live, third)).question.raise).toMatchObject({ from: '$0.80', to: '$1.30' });
    expect(live.chat().turn.usd).toBeLessThanOrEqual(0.8);
  });

  test('keeps its agents paused over a restart', async () => {
    const coppice = await setUp({ agents: { ROOT: [delegate(KIDS)], KID: spender() } });
    const before = openApp(coppice);
    await before.start({ 'budget.usd': 0.5 });
    await allPaused(before);
    const [questions, requests] = [await before.asked(), coppice.requests.length];
    await before.close();

    const after = openApp(coppice);
    await after.command('resume', 'ROOT');
    await allPaused(after);
    expect([await after.asked(), coppice.requests.length]).toEqual([questions, requests]);
  });

  test('of a budget that is too small for one call is asked once', async () => {
    const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
    const live = openApp(coppice);
    await live.start({ 'budget.usd': 0.01 });
    const [approval] = await live.asked();
    expect(formatTopUp(approval.question)).toMatch(/of its \$0\.01, and the next call would not fit.* to \$0\.0[3-9]/);
    await live.answer(approval, 'once');
    expect((await live.settled()).state).toBe('completed');
  });
});

test('a hosted model that the catalogue lacks is held by dollars, at an estimate until the user gives its price', async () => {
  const usage = { input: 40_000, output: 0, cacheRead: 0, cacheWrite: 0 };
  const coppice = await setUp({
    agents: {
      ROOT: ({ step }) => (step < 5 ? { ...call('glob', { pattern: `${step}` }), usage } : { text: 'Done.', usage }),
    },
  });
  const flags = ['--model', 'anthropic/claude-9.9', '--budget', '1'];
  const { done } = await coppice.run('ROOT', ...flags).exited;
  expect(done).toMatchObject({ reason: 'budget', usage: { estimated: true } });
  expect((await coppice.cli('show')).stdout).toMatch(/~\$0\.\d\d/);

  await coppice.cli('config', 'set', 'models.anthropic/claude-9.9.price', '1,5');
  const priced = await coppice.run('ROOT', ...flags).exited;
  expect([priced.code, priced.done.usage.costUsd, priced.done.usage.estimated]).toEqual([
    0,
    expect.closeTo(0.24),
    undefined,
  ]);
});

test('the cost and the cache hit rate show for each agent and the tree', async () => {
  const usage = (cacheRead) => ({ input: 100_000 - cacheRead, output: 0, cacheRead, cacheWrite: 0 });
  const coppice = await setUp({
    agents: {
      ROOT: [
        { ...delegate('KID'), usage: usage(0) },
        { text: 'Done.', usage: usage(30_000) },
      ],
      KID: [{ text: 'Found.', usage: usage(90_000) }],
    },
  });
  await coppice.run('ROOT').exited;
  const { stdout } = await coppice.cli('show');
  expect(stdout).toMatch(/ROOT.*\$0\.52 +15%/);
  expect(stdout).toMatch(/KID.*\$0\.06 +90%/);
  expect(stdout).toContain('$0.58 · 40% cached');
});

describe('a large fan-out', () => {
  const ten = Array.from({ length: 10 }, (_, index) => `KID-${index}`);
  const agents = { ROOT: [delegate(ten), 'Done.'], KID: ['Found.'] };
  const LOW = ['--set', 'budget.askAboveUsd=0.6'];

  test('asks once for a whole reply, with its count, models and estimate', async () => {
    const coppice = await setUp({ agents });
    const run = coppice.run('ROOT', ATTENDED, ...LOW);
    const { id, question } = await asked(run, 'fan-out');
    expect(question).toMatchObject({ count: 10, started: 2, models: { [coppice.model]: 10 } });
    expect(question.usd).toBeGreaterThan(2);
    expect((await coppice.show()).children).toHaveLength(2);
    await run.printed(/wants 10 sub-agents \(2 started already\), at an estimated \$\d/);
    await coppice.cli('approve', id);
    expect((await run.exited).code).toBe(0);
    expect(coppice.requestsOf('KID')).toHaveLength(10);
  });

  test('starts no more once declined, also after a restart', async () => {
    const coppice = await setUp({ agents });
    const first = coppice.run('ROOT', ATTENDED, ...LOW);
    const { id } = await asked(first, 'fan-out');
    first.signal('SIGKILL');
    await first.exited;
    const second = coppice.resume(ATTENDED);
    expect((await asked(second, 'fan-out')).id).toBe(id);
    await coppice.cli('deny', id, '--reason', 'Too many.');
    await second.exited;
    expect((await coppice.show()).children).toHaveLength(2);
    expect(heard(coppice, 'ROOT')).toContain('did not start. Their reason: Too many.');
  });

  test('that the turn has no room for is refused without a question', async () => {
    const tasks = ten.map((prompt) => ({ prompt }));
    const coppice = await setUp({ agents: { ROOT: [call('delegate', { tasks }), 'Done.'] } });
    expect((await coppice.run('ROOT', ATTENDED, ...LOW, '--set', 'subagents.total=9').exited).code).toBe(0);
    expect(heard(coppice, 'ROOT')).toContain('this turn allows 9 sub-agents');
  });

  test('is bounded by the budget alone when nobody attends', async () => {
    const coppice = await setUp({ agents });
    expect((await coppice.run('ROOT', ...LOW).exited).code).toBe(0);
    expect(coppice.requestsOf('KID')).toHaveLength(10);
  });
});
