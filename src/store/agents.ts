import { type Agent, isLive, type Launch } from '../protocol/agent.ts';
import { UserError } from '../protocol/errors.ts';
import type { Chats } from './chats.ts';
import type { Connection } from './database.ts';
import type { Masks } from './masks.ts';

const UNFINISHED = "state IN ('queued', 'running', 'waiting', 'interrupted')";

export class Agents {
  /** An agent may change many times in a tick, so it waits in `unsaved` and is written once. */
  constructor(
    private readonly db: Connection,
    private readonly masks: Masks,
    private readonly chats: Chats,
    private readonly unsaved: Map<string, Agent>,
    private readonly onSaved: (agent: Agent) => void,
  ) {}

  create(agent: Agent, launch: Launch): void {
    Object.assign(agent, this.masks.agent({ name: agent.name, ...(agent.step && { step: agent.step }) }));
    this.db.run(
      `INSERT INTO agents (id, chat_id, parent_id, call, nickname, unlisted, state, change, summary, launch)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      agent.id,
      agent.chatId,
      agent.parentId,
      agent.call,
      agent.nickname,
      agent.unlisted ? 1 : 0,
      agent.state,
      this.db.nextChange(),
      JSON.stringify(agent),
      JSON.stringify(launch),
    );
    this.onSaved(agent);
  }

  /** Changes the agent in place, even if it then cannot be saved. */
  update(agent: Agent, changes: Partial<Agent>): void {
    this.save(Object.assign(agent, this.masks.agent(changes)));
  }

  save(agent: Agent): void {
    this.db.begin();
    this.unsaved.set(agent.id, agent);
  }

  writeUnsaved(): void {
    for (const agent of this.unsaved.values()) {
      const sql = 'UPDATE agents SET state = ?, change = ?, summary = ? WHERE id = ?';
      this.db.run(sql, agent.state, this.db.nextChange(), JSON.stringify(agent), agent.id);
      this.onSaved(agent);
    }
    this.unsaved.clear();
  }

  /** An agent that is stored as live, in a chat that no process holds, reads as `interrupted`. */
  #select(where: string, ...values: unknown[]): Agent[] {
    const rows = this.db.all<{ id: string; summary: string }>(
      `SELECT id, summary FROM agents WHERE ${where}`,
      ...values,
    );
    const agents = rows.map((row) => this.unsaved.get(row.id) ?? (JSON.parse(row.summary) as Agent));
    const live = agents.filter((agent) => isLive(agent.state) && !this.unsaved.has(agent.id));
    if (live[0] && !this.chats.get(live[0].chatId)?.holder) live.forEach(markInterrupted);
    return agents;
  }

  get(id: string): Agent | undefined {
    return this.#select('id = ?', id)[0];
  }

  require(id: string): Agent {
    const agent = this.get(id);
    if (!agent) throw new UserError(`There is no agent ${id}.`, 'not_found');
    return agent;
  }

  byNickname(chatId: string, nickname: string): Agent | undefined {
    return this.#select('chat_id = ? AND nickname = ?', chatId, nickname)[0];
  }

  /** The chat's own agent first, then parents before children, in call order. Unlisted ones are left out. */
  inChat(chatId: string, changedSince = 0): Agent[] {
    const listed = 'SELECT rowid FROM agents INDEXED BY agents_listed WHERE chat_id = ? AND NOT unlisted';
    return this.#select(`rowid IN (${listed}) AND change > ? ORDER BY call, rowid`, chatId, changedSince);
  }

  /** Those whose run has not ended. */
  unfinished(chatId: string): Agent[] {
    return this.#select(`chat_id = ? AND ${UNFINISHED}`, chatId);
  }

  /** In call order; with `call`, only those that it started. Unlisted ones are left out once they have ended. */
  children(parentId: string, call?: number): Agent[] {
    return call === undefined
      ? this.#select(`parent_id = ? AND (NOT unlisted OR ${UNFINISHED}) ORDER BY call, rowid`, parentId)
      : this.#select('parent_id = ? AND call = ? ORDER BY rowid', parentId, call);
  }

  count(chatId: string): number {
    return this.db.get<{ count: number }>('SELECT count(*) AS count FROM agents WHERE chat_id = ?', chatId)?.count ?? 0;
  }

  launch(id: string): Launch {
    const row = this.db.get<{ launch: string }>('SELECT launch FROM agents WHERE id = ?', id);
    if (!row) throw new Error(`No agent ${id}`);
    return JSON.parse(row.launch);
  }
}

export function markInterrupted(agent: Agent): void {
  const lastStretch = agent.workingSince ? Math.max(0, agent.activeAt - agent.workingSince) : 0;
  const cleared = { reason: undefined, detail: undefined, until: undefined, workingSince: undefined };
  Object.assign(agent, cleared, { state: 'interrupted', workedMs: agent.workedMs + lastStretch });
}
