// A chat's records as session updates.
import type { SessionUpdate, ToolCall, ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { ChatUpdate, Delta } from '../../protocol/events.ts';
import { listCited, reportSources } from '../../protocol/modes.ts';
import { type Entry, type EntryOf, isBackground } from '../../protocol/record.ts';
import type { Store } from '../../store/store.ts';
import { Agents, type Outcome } from './agents.ts';
import { type Editor, textBlock } from './editor.ts';
import { callBegun, callEnded, kindOf, titleOf, verbatim } from './tool-calls.ts';

const CHUNKS = { text: 'agent_message_chunk', thought: 'agent_thought_chunk' } as const;

export class Transcript {
  /** How many of the editor's own prompts have yet to show in the record. It has shown those itself. */
  pendingPrompts = 0;
  readonly agents: Agents;
  /** The calls and durable steps that the editor shows as under way. */
  readonly #open = new Map<number, EntryOf<'call' | 'note'>>();
  /** The agents whose last update was a finished text. */
  readonly #afterText = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly editor: Editor,
    private readonly chat: { id: string; folder: string },
  ) {
    this.agents = new Agents(store, editor, chat.id);
  }

  /** Tells all that stands of the chat. */
  replay(): void {
    const { store } = this;
    this.#open.clear();
    this.#afterText.clear();
    this.pendingPrompts = 0;
    const agents = this.agents.startAfresh();
    // What a fork carries was written by another chat's agent.
    const entries = agents.flatMap((agent) =>
      store.records.conversation(agent).map((entry) => ({ ...entry, agentId: agent.id })),
    );
    for (const entry of entries.sort((a, b) => a.id - b.id)) {
      if (entry.kind === 'text' || entry.kind === 'thought') this.#stream({ ...entry, block: entry.kind, offset: 0 });
      this.#tell(entry);
    }
    // A crash leaves no ending.
    for (const { id, state } of agents.filter(({ state }) => state === 'interrupted'))
      this.#end(id, { state, result: '' });
    this.agents.tellUsage();
  }

  take({ agents, entries, behind }: ChatUpdate): void {
    this.agents.note(agents);
    for (const entry of entries) {
      if (entry.kind === 'delta') this.#stream(entry);
      else this.#tell(entry);
    }
    if (!behind) this.agents.tellWaits(agents);
    if (entries.some(({ kind }) => kind === 'step' || kind === 'ending')) this.agents.tellUsage();
  }

  isOpen(call: number): boolean {
    return this.#open.has(call);
  }

  #send(agentId: string, update: SessionUpdate): void {
    this.#afterText.delete(agentId);
    this.editor.send(this.agents.sessionOf(agentId), update);
  }

  #begin(agentId: string, call: ToolCall): void {
    this.#send(agentId, { sessionUpdate: 'tool_call', ...call });
  }

  #update(agentId: string, call: ToolCallUpdate): void {
    this.#send(agentId, { sessionUpdate: 'tool_call_update', ...call });
  }

  #stream({ agentId, block, offset, text }: Omit<Delta, 'kind'>): void {
    if (!this.agents.hasSession(agentId) || !text) return;
    // An editor joins the chunks of two replies as it joins those of one.
    const gap = block === 'text' && offset === 0 && this.#afterText.has(agentId) ? '\n\n' : '';
    this.#send(agentId, { sessionUpdate: CHUNKS[block], content: textBlock(gap + text) });
  }

  #tell(entry: Entry): void {
    const { agentId } = entry;
    if (isBackground(entry)) return;
    switch (entry.kind) {
      case 'message':
        this.agents.tellWorking(agentId);
        this.#message(entry);
        break;
      case 'text':
        this.#afterText.add(agentId);
        break;
      case 'call':
        this.#call(entry);
        break;
      case 'start':
        if (this.isOpen(entry.call)) this.#update(agentId, { toolCallId: String(entry.call), status: 'in_progress' });
        break;
      case 'result':
        this.#result(entry);
        break;
      case 'child':
        this.agents.tellWorking(entry.agent);
        break;
      case 'note':
        this.#note(entry);
        break;
      case 'ending':
        this.#end(agentId, entry);
    }
  }

  #message({ id, agentId, from, text, typed = text, attachments = [] }: EntryOf<'message'>): void {
    if (!this.agents.hasSession(agentId) || (from !== 'user' && from !== 'parent')) return;
    const parentId = this.agents.get(agentId)?.parentId;
    const content = textBlock([typed, ...attachments.map(({ name }) => `[${name}]`)].join('\n'));
    const messageId = String(id);
    if (parentId && from === 'parent') {
      const between = { senderSessionId: this.agents.sessionOf(parentId), recipientSessionId: agentId };
      this.#send(agentId, { sessionUpdate: 'session_message', messageId, ...between, content: [content] });
    } else if (parentId || this.pendingPrompts === 0) {
      this.#send(agentId, { sessionUpdate: 'user_message_chunk', messageId, content });
    } else {
      this.pendingPrompts--;
      this.#afterText.delete(agentId);
    }
  }

  /** Of a sub-agent that is only a tool call, the newest step shows there, and each edit as a call of its own. */
  #call(call: EntryOf<'call'>): void {
    const { agentId } = call;
    const showsAll = this.agents.hasSession(agentId);
    if (!showsAll) this.#update(agentId, { toolCallId: agentId, content: [verbatim(titleOf(call))] });
    if (!showsAll && kindOf(call.tool) !== 'edit') return;
    const begun = callBegun(call, this.chat.folder);
    this.#open.set(call.id, call);
    this.#begin(
      agentId,
      showsAll ? begun : { ...begun, title: `${this.agents.get(agentId)?.nickname}: ${begun.title}` },
    );
  }

  #result(result: EntryOf<'result'>): void {
    const opened = this.#open.get(result.call);
    if (result.hook && result.hook.outcome !== 'passed' && this.agents.hasSession(result.agentId))
      this.editor.note(
        this.agents.sessionOf(result.agentId),
        `A hook ${result.hook.outcome}. ${result.text}`.trim(),
        true,
      );
    if (!this.#open.delete(result.call)) return;
    this.#update(result.agentId, callEnded(opened?.kind === 'call' ? opened : undefined, result, this.chat.folder));
  }

  #note(note: EntryOf<'note'>): void {
    const { id, agentId, text, key, hook, warns, progress } = note;
    if (hook || !this.agents.hasSession(agentId)) return;
    if (!key) {
      const cited = listCited(reportSources(progress) ?? []).map((line) => `- ${line}`);
      if (cited.length > 0) this.#stream({ agentId, block: 'text', offset: 0, text: cited.join('\n') });
      else this.editor.note(this.agents.sessionOf(agentId), text, warns);
      return;
    }
    this.#open.set(id, note);
    this.#begin(agentId, { toolCallId: String(id), title: text, kind: 'other', status: 'in_progress' });
  }

  #end(agentId: string, ending: Outcome): void {
    // A stop leaves a call to sub-agents open on record, which an editor would show as running for ever.
    for (const { id, agentId: owner } of this.#open.values()) {
      if (owner !== agentId) continue;
      this.#open.delete(id);
      this.#update(agentId, { toolCallId: String(id), status: 'failed' });
    }
    if (agentId !== this.chat.id) this.agents.tellEnded(agentId, ending);
    // A prompt that a hook refused never shows.
    else this.pendingPrompts = this.store.records.letters(agentId).filter(({ from }) => from === 'user').length;
  }
}
