import type { Agent } from '../../protocol/agent.ts';
import type { Approval } from '../../protocol/chat.ts';
import { agentEvent, approvalEvent, doneEvent, entryEvent, standing } from '../../protocol/events.ts';
import type { Entry } from '../../protocol/record.ts';
import type { Store } from '../../store/store.ts';
import { flushed, toJson } from '../output.ts';
import { BACKLOG_BYTES, type View } from './view.ts';

const PAGE = 100;

/** One event a line. Nothing piles up for a slow reader: it gets the entries that it missed from the store. */
export function jsonEvents(store: Store): View {
  const { stdout } = process;
  const told = new Map<string, string>();
  const changed = new Map<string, Agent>();
  const approvals = new Map<string, Approval>();
  let chatId = '';
  let cursor = store.db.change();
  let catchingUp: Promise<void> | undefined;

  /** An agent is introduced before its entries, and its state follows them once `entries` is all that there is. */
  function write(entries: Entry[], upToDate: boolean): void {
    let lines = '';
    const add = (event?: object): void => {
      if (event) lines += `${toJson(event)}\n`;
    };
    const tell = (agent: Agent): void => {
      add(agentEvent(agent));
      told.set(agent.id, standing(agent));
      changed.delete(agent.id);
    };
    for (const agent of changed.values()) if (!told.has(agent.id)) tell(agent);
    for (const entry of entries) add(entryEvent(entry));
    cursor = entries.at(-1)?.id ?? cursor;
    if (upToDate) {
      for (const agent of changed.values()) tell(agent);
      for (const approval of approvals.values()) add(approvalEvent(approval));
      approvals.clear();
    }
    if (lines) stdout.write(lines);
  }

  async function catchUp(): Promise<void> {
    for (let upToDate = false; !upToDate; ) {
      await flushed(stdout);
      const entries = store.db.snapshot(() => store.records.inChat(chatId, cursor, PAGE));
      upToDate = entries.length < PAGE;
      write(entries, upToDate);
    }
    catchingUp = undefined;
  }

  return {
    update(commit) {
      for (const agent of commit.agents) {
        chatId = agent.chatId;
        if (changed.has(agent.id) || told.get(agent.id) !== standing(agent)) changed.set(agent.id, { ...agent });
      }
      for (const approval of commit.approvals) approvals.set(approval.id, approval);
      if (catchingUp) return;
      if (stdout.writableLength > BACKLOG_BYTES) catchingUp = catchUp();
      else write(commit.entries, true);
    },
    async end({ agent, result = '', usage, code }) {
      await catchingUp;
      stdout.write(`${toJson({ ...doneEvent(agent, result, usage), exitCode: code })}\n`);
    },
  };
}
