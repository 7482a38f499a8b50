// A scripted Agent Client Protocol agent, as a real process. `turn` runs there for each prompt, so it cannot use anything
// from the test's scope. It returns the stop reason.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SessionUpdate } from '@agentclientprotocol/sdk';
import { setUp } from '../support/coppice.ts';

interface Agent {
  prompt: string;
  update(session: string, update: SessionUpdate): void;
  say(session: string, text: string): void;
  request(method: string, params: object): Promise<unknown>;
  /** Resolves when Coppice cancels that session. */
  cancelled(session: string): Promise<void>;
}
type Turn = (agent: Agent) => Promise<string | undefined>;

function serve(turn) {
  const waiting = new Map();
  const awaited = (key) => new Promise((resolve) => waiting.set(key, resolve));
  const write = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const update = (sessionId, update) => write({ method: 'session/update', params: { sessionId, update } });
  const say = (session, text) =>
    update(session, { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
  const request = (method, params) => {
    write({ id: `ask ${waiting.size}`, method, params });
    return awaited(`ask ${waiting.size}`);
  };
  console.log('A banner, which is not a message.');
  const lines = process.getBuiltinModule('node:readline').createInterface({ input: process.stdin });
  lines.on('line', async (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (!method || method === 'session/cancel') return waiting.get(id ?? params.sessionId)?.(result);
    if (method !== 'session/prompt') return write({ id, result: { protocolVersion: 1, sessionId: 'top' } });
    const stopReason = await turn({ prompt: params.prompt[0].text, update, say, request, cancelled: awaited });
    write({ id, result: { stopReason: stopReason ?? 'end_turn' } });
  });
}

/** Sets the agent up as `acp/fake`, and as Cursor. */
export async function withAgent(turn: Turn, options = {}, begin = setUp) {
  const coppice = await begin(options);
  const program = join(coppice.root, 'agent.mjs');
  writeFileSync(program, `(${serve})(${turn});`);
  const command = { command: `exec '${process.execPath}' '${program}'` };
  coppice.write(join(coppice.home, 'settings.json'), JSON.stringify({ acp: { fake: command, cursor: command } }));
  const on = (model, ...flags) =>
    coppice.start(['run', '--json', '--model', model, '--permissions', 'full', ...flags, 'Go.']);
  return { ...coppice, on, go: (...flags) => on('acp/fake', ...flags) };
}
