// Random trees, limits, failures, stops and restarts.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createApp } from '../../src/app/app.ts';
import { isLive } from '../../src/protocol/agent.ts';
import { UserError } from '../../src/protocol/errors.ts';
import { setUp } from '../support/coppice.ts';
import {
  agentAt,
  expectNothingLostOrDoubled,
  flatten,
  nameIn,
  replyOf,
  seed,
  timeout,
  trials,
} from '../support/random-tree.ts';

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
