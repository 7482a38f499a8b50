// Random trees, limits, failures, stops and restarts. COPPICE_TRIALS and COPPICE_SEED make a longer or a different run.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createApp } from '../../src/app/app.ts';
import { openStore } from '../../src/app/open-store.ts';
import { isLive } from '../../src/protocol/agent.ts';
import { UserError } from '../../src/protocol/errors.ts';
import { setUp } from '../support/coppice.ts';

const seed = Number(process.env.COPPICE_SEED ?? 1);
const trials = (usual) => Number(process.env.COPPICE_TRIALS ?? usual);
const timeout = 60_000 + trials(0) * 10_000;

const agentAt = (depth, faults, fewest = 0) =>
  fc.record({
    fault: depth === 0 ? fc.constant('none') : fc.constantFrom(...faults),
    writes: fc.boolean(),
    background: fc.boolean(),
    form: fc.constantFrom('calls', 'tasks', 'chain'),
    children:
      depth < 2 ? fc.array(agentAt(depth + 1, faults, fewest), { minLength: fewest, maxLength: 3 }) : fc.constant([]),
  });

const flatten = (node, name) => [
  [name, node],
  ...node.children.flatMap((child, index) => flatten(child, `${name}.${index}`)),
];

/** Each agent makes all its calls in its first reply, and answers with its own name after that. */
function replyOf(name, node, request) {
  if (request.messages.some((message) => message.toolCalls?.length)) {
    return node.fault === 'rejected' ? { status: 400 } : { text: `RESULT[${name}]` };
  }
  const tasks = node.children.map(({ background }, index) => {
    return { description: `${name}.${index}`, prompt: `AGENT[${name}.${index}]`, background };
  });
  const inputs = node.form === 'calls' || tasks.length === 0 ? tasks : [{ [node.form]: tasks }];
  const own = node.writes
    ? { name: 'bash', input: { command: `echo ${name} >> effects.log` } }
    : { name: 'read', input: { path: 'a.txt' } };
  const toolCalls = [own, ...inputs.map((input) => ({ name: 'delegate', input }))];
  return { toolCalls, ...(node.fault === 'dropped' && { dropAfterCall: toolCalls.length }) };
}

const nameIn = (request) => /AGENT\[(.+?)\]/.exec(request.messages[0].text)[1];
const repeated = (list) => list.filter((item, index) => list.indexOf(item) !== index);

function expectNothingLostOrDoubled(store, chatId, coppice) {
  const agents = store.agents.inChat(chatId);
  expect(agents.filter(({ state }) => isLive(state) || state === 'interrupted')).toEqual([]);
  expect(repeated(agents.map(({ name }) => name))).toEqual([]);
  expect(store.approvals.pending(chatId)).toEqual([]);
  for (const agent of agents) {
    const entries = store.records.page(agent.id);
    const read = entries.flatMap((entry) => entry.reports ?? []);
    const unread = store.records.inbox(agent.id).flatMap((mail) => mail.reports ?? []);
    const children = store.agents.children(agent.id);
    const arrived = [...read, ...unread];
    expect(repeated(arrived.map(({ id }) => id))).toEqual([]);
    expect(arrived.map(({ id }) => id)).toEqual(expect.arrayContaining(children.map(({ ending }) => ending)));
    expect(arrived.filter((report) => !children.some(({ id }) => id === report.agent.id))).toEqual([]);
    expect(repeated(entries.filter(({ kind }) => kind === 'result').map(({ call }) => call))).toEqual([]);
    if (agent.state !== 'completed') continue;
    expect(unread).toEqual([]);
    const name = agent.parentId ? agent.name : /AGENT\[(.+?)\]/.exec(agent.name)[1];
    expect(store.records.report(agent.ending).result).toContain(`RESULT[${name}]`);
    const lastSeen = coppice.requests.findLast((request) => nameIn(request) === name).raw;
    for (const child of children) {
      const completions = read.filter((report) => report.agent.id === child.id && report.state === 'completed');
      expect(lastSeen.split(`RESULT[${child.name}]`).length - 1).toBeGreaterThanOrEqual(completions.length);
    }
  }
  const effects = existsSync(join(coppice.workspace, 'effects.log'))
    ? coppice.read('effects.log').trim().split('\n')
    : [];
  expect(repeated(effects)).toEqual([]);
  return agents;
}

test('results arrive once, slots hold, stops work and nothing runs twice', { timeout }, async () => {
  let onRequest;
  const coppice = await setUp({ files: { 'a.txt': 'alpha' }, script: (request) => onRequest(request) });
  const event = fc.record({
    atRequest: fc.nat(14),
    action: fc.constantFrom('restart', 'restart', 'stop', 'stop', 'stop and resume', 'interrupt', 'message'),
    target: fc.nat(12),
  });
  const tree = agentAt(0, ['none', 'none', 'none', 'rejected', 'dropped']);
  let trial = 0;

  async function play(root, parallel, events) {
    const rootName = `t${trial++}`;
    const nodes = new Map(flatten(root, rootName));
    const options = { env: coppice.env, kind: 'run', attended: false };
    const faults = [];
    const open = () => {
      const opened = createApp(options);
      const states = new Map();
      opened.store.on('commit', ({ agents }) => {
        for (const agent of agents) if (agent.parentId) states.set(agent.id, agent.state);
        const working = [...states.values()].filter((state) => state === 'running').length;
        if (working > parallel) faults.push(`${working} agents worked at once`);
      });
      return opened;
    };
    let app = open();
    let chat;

    async function act({ action, target }) {
      const agents = app.store.agents.inChat(chat.id);
      const { id: agent, name, parentId } = agents[target % agents.length];
      const send = (command) =>
        app.command(chat.id, { agent, ...command }).catch((error) => {
          if (!(error instanceof UserError)) throw error;
        });
      if (action === 'restart') {
        await app.close();
        app = open();
        return send({ type: 'resume', agent: chat.id });
      }
      if (!action.startsWith('stop')) return send({ type: action, text: 'Carry on.' });
      const subtree = () => app.store.agents.inChat(chat.id).filter((each) => !parentId || each.name.startsWith(name));
      const stopped = send({ type: 'stop' });
      const [before, mark] = [subtree().length, app.store.db.nextChange()];
      await stopped;
      while (subtree().some(({ state }) => isLive(state)))
        await new Promise((resolve) => app.store.once('commit', resolve));
      expect(subtree()).toHaveLength(before);
      for (const { id } of subtree()) {
        const since = app.store.records.page(id, { after: mark });
        expect(since.filter(({ kind }) => kind === 'call' || kind === 'start')).toEqual([]);
        expect(since.filter(({ kind }) => kind === 'ending').length).toBeLessThanOrEqual(1);
      }
      if (action === 'stop and resume') await send({ type: 'resume' });
    }

    let [count, acting] = [0, Promise.resolve()];
    onRequest = (request) => {
      const name = nameIn(request);
      // A request can still be on its way when its trial ends.
      if (!nodes.has(name)) return { status: 400 };
      for (const each of events.filter(({ atRequest }) => atRequest === count)) {
        acting = acting.then(() => act(each)).catch((error) => faults.push(error));
      }
      count++;
      return replyOf(name, nodes.get(name), request);
    };

    const settings = { model: coppice.model, permissions: 'full', 'subagents.parallel': parallel };
    chat = await app.start({ folder: coppice.workspace, text: `AGENT[${rootName}]`, settings });
    for (let last; last !== acting || app.holds(chat.id); ) {
      last = acting;
      await acting;
      await app.settled(chat.id).catch(() => {});
    }
    try {
      expect(faults).toEqual([]);
      const agents = expectNothingLostOrDoubled(app.store, chat.id, coppice);
      const undisturbed = events.every(({ action }) => action === 'restart');
      if (undisturbed) expect(agents[0].state).toBe('completed');
    } finally {
      await app.close();
    }
  }

  const property = fc.asyncProperty(tree, fc.integer({ min: 1, max: 3 }), fc.array(event, { maxLength: 4 }), play);
  await fc.assert(property, { seed, numRuns: trials(60), endOnFailure: true });
});

test('a three-level tree of writers survives kill -9 at random points', { timeout }, async () => {
  const trees = fc.sample(agentAt(0, ['none'], 2), { seed, numRuns: Math.ceil(trials(8) / 4) });
  const points = fc.sample(fc.integer({ min: 1, max: 24 }), { seed, numRuns: trees.length * 4 });
  const nodes = new Map(trees.flatMap((root, index) => flatten(root, `t${index}`)));
  const script = (request) => replyOf(nameIn(request), nodes.get(nameIn(request)), request);
  const coppice = await setUp({ files: { 'a.txt': 'alpha' }, script });
  mkdirSync(coppice.home, { recursive: true });

  for (const [index, root] of trees.entries()) {
    let run = coppice.run(`AGENT[t${index}]`, '--permissions', 'full');
    for (const events of points.splice(0, 4)) {
      await run.event(() => run.events.length > events).catch(() => {});
      run.signal('SIGKILL');
      await run.exited;
      run = coppice.resume();
    }
    const { code, stderr } = await run.exited;
    expect(code, stderr).toBe(0);
    const store = openStore(coppice.env);
    const agents = expectNothingLostOrDoubled(store, (await coppice.show()).id, coppice);
    expect(agents.filter(({ state }) => state !== 'completed')).toEqual([]);
    expect(agents.length).toBeLessThanOrEqual(flatten(root, '').length);
    expect(store.db.problems()).toEqual([]);
    store.close();
  }
});
