// Random trees of agents, and what must hold after them. COPPICE_TRIALS and COPPICE_SEED make a longer or a different run.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { isLive } from '../../src/protocol/agent.ts';

export const seed = Number(process.env.COPPICE_SEED ?? 1);
export const trials = (usual) => Number(process.env.COPPICE_TRIALS ?? usual);
export const timeout = 60_000 + trials(0) * 10_000;

export const agentAt = (depth, faults, fewest = 0) =>
  fc.record({
    fault: depth === 0 ? fc.constant('none') : fc.constantFrom(...faults),
    writes: fc.constantFrom(false, 'by command', 'by tool'),
    background: fc.boolean(),
    form: fc.constantFrom('calls', 'tasks', 'chain'),
    children:
      depth < 2 ? fc.array(agentAt(depth + 1, faults, fewest), { minLength: fewest, maxLength: 3 }) : fc.constant([]),
  });

export const flatten = (node, name) => [
  [name, node],
  ...node.children.flatMap((child, index) => flatten(child, `${name}.${index}`)),
];

export const contentOf = (name) => `Written by ${name}.\n`.repeat(1000);

/** Each agent makes all its calls in its first reply, and answers with its own name after that. */
export function replyOf(name, node, request) {
  if (request.messages.some((message) => message.toolCalls?.length)) {
    return node.fault === 'rejected' ? { status: 400 } : { text: `RESULT[${name}]` };
  }
  const tasks = node.children.map(({ background, isolation }, index) => {
    return { description: `${name}.${index}`, prompt: `AGENT[${name}.${index}]`, background, isolation };
  });
  const inputs = node.form === 'calls' || tasks.length === 0 ? tasks : [{ [node.form]: tasks }];
  const own = {
    false: { name: 'read', input: { path: 'a.txt' } },
    'by command': { name: 'bash', input: { command: `echo ${name} >> effects.log` } },
    'by tool': { name: 'write', input: { path: `${name}.txt`, content: contentOf(name) } },
  }[node.writes];
  const toolCalls = [own, ...inputs.map((input) => ({ name: 'delegate', input }))];
  return { toolCalls, ...(node.fault === 'dropped' && { dropAfterCall: toolCalls.length }) };
}

export const nameIn = (request) => /AGENT\[(.+?)\]/.exec(request.messages[0].text)[1];
const repeated = (list) => list.filter((item, index) => list.indexOf(item) !== index);

export function expectNothingLostOrDoubled(store, chatId, coppice) {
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
    ? readFileSync(join(coppice.workspace, 'effects.log'), 'utf8').trim().split('\n')
    : [];
  expect(repeated(effects)).toEqual([]);
  return agents;
}
