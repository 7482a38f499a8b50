import type { RecordUpdate } from '../../../protocol/api/stream.ts';
import { type TimedCall, timeCalls } from '../../../protocol/call-times.ts';
import { formatDuration, notesIn, plural, readArguments } from '../../../protocol/format.ts';
import { type Draft, type Entry, type EntryOf, isBackground, type QueuedMail } from '../../../protocol/record.ts';
import type { Store } from '../../../store/store.ts';
import type { Screen } from '../screen.ts';
import { dim, fitLine, hanging, safeLines } from '../theme.ts';
import { callLine, foldOutput, outputLines, renderCall, renderPrinting, renderWholeCall } from './calls.ts';
import { isLongMessage, renderEnding, renderMessage, renderNote, renderRewind } from './entries.ts';
import { MarkdownStream } from './markdown.ts';
import { Objections } from './objections.ts';
import { RunFacts } from './run-facts.ts';

const LIVE = { calls: 4, thought: 3 };
const OUTPUT_AFTER_MS = 500;
const PREPARING: Entry['kind'][] = ['note', 'start', 'result', 'epoch'];
const FOLDS_KEPT = 100;
/** One-line calls stand together, with no blank line between them. */
const BRIEF = 'brief';

/** What was left out of the scrollback, newest last. Each gives the whole of it. */
export class Folds {
  readonly #folds: (() => string[])[] = [];

  add(unfold: () => string[]): void {
    if (this.#folds.push(unfold) > FOLDS_KEPT) this.#folds.shift();
  }

  unfoldNewest(): string[] | undefined {
    return this.#folds.pop()?.();
  }
}

/** One agent's record as it comes. What is final goes to the scrollback, and the rest is `live`. */
export class Transcript {
  /** The last entry that it has. */
  cursor = 0;
  /** Messages that the agent has yet to read. */
  mail: QueuedMail[] = [];
  /** When the run under way began. */
  beganAt: number | undefined;
  /** Of the newest reply that had any. */
  lastText = '';
  /** The inputs of the calls whose change a question has shown. */
  readonly reviewed = new Set<string>();
  readonly #calls = new Map<number, EntryOf<'call'> & TimedCall>();
  readonly #objections = new Objections();
  /** Absent while the start of the run is out of sight. */
  #runFacts: RunFacts | undefined;
  readonly #early: Entry[] = [];
  #lastKind: Entry['kind'] | undefined;
  #draft: Draft | null = null;
  #text = new MarkdownStream();

  constructor(
    private readonly screen: Screen,
    private readonly store: Store,
    private readonly folds: Folds,
  ) {
    this.#runFacts = new RunFacts(store);
  }

  /** Shows what is stored, which may begin in the middle of a run. */
  replay(entries: Entry[], hasEarlier: boolean): void {
    if (hasEarlier) this.#runFacts = undefined;
    this.update({ entries });
  }

  update({ entries, draft, delta, mail }: Omit<RecordUpdate, 'topic' | 'after'>): void {
    for (const entry of entries) this.#take(entry);
    this.cursor = entries.at(-1)?.id ?? this.cursor;
    if (mail) this.mail = mail;
    if (!this.mail.some(({ from }) => from === 'user')) this.#addEarly();
    if (draft !== undefined) this.#draft = draft;
    if (delta && this.#draft) this.#draft = { ...this.#draft, text: this.#draft.text + delta };
    if (this.#draft?.kind === 'text') this.#write(this.#draft.text);
  }

  /** The text that is being written and the calls that are out, led by a blank line where they need one. */
  live(showsCalls: boolean, printedBy: (command: string) => string | undefined): string[] {
    const { width } = this.screen;
    const spaced = (lines: string[], group?: unknown): string[] =>
      lines.length === 0 || this.screen.continues(group) ? lines : ['', ...lines];
    if (this.#draft?.kind === 'text') {
      const { lines, group } = this.#text.preview(this.#draft.text, width);
      return spaced(lines, group);
    }
    if (this.#draft)
      return spaced(hanging(' ', this.#draft.text.slice(-width * LIVE.thought), width, 'dim').slice(-LIVE.thought));
    const calls = showsCalls ? [...this.#calls.values()] : [];
    const lines = calls.slice(0, LIVE.calls).flatMap((call, place) => {
      // A call that waits for its turn, or for the end of the reply, must not look as if it ran.
      const runs = call.hasStarted || (place === 0 && this.#lastKind !== 'call');
      const waited = runs ? Date.now() - call.beganAt : 0;
      const { command } = readArguments(call.input);
      // What ends at once would only flicker.
      const output = waited >= OUTPUT_AFTER_MS && typeof command === 'string' && printedBy(command);
      const line = callLine(dim('○'), call, width, waited >= 2000 ? formatDuration(waited) : '');
      return [line, ...renderPrinting(output || '', width)];
    });
    if (calls.length > LIVE.calls) lines.push(dim(`  … ${plural(calls.length - LIVE.calls, 'more call')}`));
    return spaced(lines, BRIEF);
  }

  /** What prepares a message, such as reading its `@` files, is recorded before it and belongs after it. */
  #take(entry: Entry): void {
    this.#runFacts?.add(entry);
    if (this.beganAt === undefined && this.#calls.size === 0 && PREPARING.includes(entry.kind)) {
      this.#early.push(entry);
      return;
    }
    const opensTurn = entry.kind === 'message' && entry.from === 'user';
    if (!opensTurn) this.#addEarly();
    this.#add(entry);
    this.#addEarly();
    this.#lastKind = entry.kind;
  }

  #addEarly(): void {
    for (const entry of this.#early.splice(0)) this.#add(entry);
  }

  #add(entry: Entry): void {
    const { width } = this.screen;
    if (['message', 'thought', 'text', 'call'].includes(entry.kind)) this.beganAt ??= entry.at;
    switch (entry.kind) {
      case 'message':
        if (isBackground(entry)) break;
        if (isLongMessage(entry)) this.folds.add(() => safeLines(entry.typed ?? entry.text));
        if (entry.reports?.length) this.folds.add(() => outputLines(entry));
        this.#print(renderMessage(entry, width), entry.from !== 'user' && entry.from !== 'parent');
        break;
      case 'text':
        this.lastText = entry.text;
        this.#write(entry.text, true);
        this.#text = new MarkdownStream();
        break;
      case 'thought':
        this.#aside(`Thought: ${entry.text.slice(0, 1000).replaceAll('**', '')}`, entry.text);
        break;
      case 'epoch':
        this.#aside('Summarised the conversation (Ctrl-O)', notesIn(entry.summary ?? ''));
        break;
      case 'call':
        this.#calls.set(entry.id, { ...entry, beganAt: entry.at });
        break;
      case 'start':
        timeCalls(this.#calls, entry);
        break;
      case 'result':
        this.#result(entry);
        break;
      case 'note':
        // A hook that passes is not worth a line. One that does not has a warning of its own.
        if (!entry.hook) this.#print(renderNote(this.#objections.once(entry), width));
        break;
      case 'step':
        if (entry.finish === 'broken' && this.#lastKind === 'text') this.#print([dim('· The reply broke off.')]);
        break;
      case 'rewind':
        if (entry.to !== undefined) this.#calls.clear();
        if (entry.action) this.screen.print(renderRewind(entry.action));
        break;
      case 'ending':
        this.#end(entry);
    }
  }

  #end(ending: EntryOf<'ending'>): void {
    const { width } = this.screen;
    for (const call of this.#calls.values()) this.#print([callLine(dim('■'), call, width, 'no result')]);
    this.#calls.clear();
    const facts = (ending.state === 'completed' && this.#runFacts?.factsAt(ending)) || ending.facts;
    const detail = ending.detail && this.#objections.unsaid(ending.detail);
    const tookMs = this.#runFacts && this.beganAt && ending.at - this.beganAt;
    if (!ending.rewound) this.screen.print(renderEnding({ ...ending, facts, detail }, tookMs, width));
    this.beganAt = undefined;
    this.#runFacts = new RunFacts(this.store);
    this.#objections.forget();
  }

  #print(lines: string[], mayBeBrief = true): void {
    this.screen.print(lines, mayBeBrief && lines.length === 1 ? BRIEF : undefined);
  }

  /** A secret that is masked late changes text that has been printed, which is then printed again. */
  #write(text: string, isWhole = false): void {
    if (!this.#text.leadsTo(text)) this.#text = new MarkdownStream();
    for (const { lines, group } of this.#text.take(text, this.screen.width, isWhole)) this.screen.print(lines, group);
  }

  #aside(line: string, text: string): void {
    if (!text.trim()) return;
    this.#print([dim(`· ${fitLine(line, this.screen.width - 2)}`)]);
    this.folds.add(() => hanging(dim('·'), text, this.screen.width, 'dim'));
  }

  #result(result: EntryOf<'result'>): void {
    const { screen } = this;
    const { records } = this.store;
    const open = this.#calls.get(result.call);
    const opener = open ?? records.get(result.call);
    timeCalls(this.#calls, result);
    // The stream cuts what is long, but a command's end and a file's count of lines are in the whole.
    const whole = <Read extends Entry>(entry: Read): Read =>
      ('cut' in entry && (records.get(entry.id) as Read | undefined)) || entry;
    if (opener?.kind === 'call') {
      const call = { ...whole(opener), at: open?.beganAt ?? opener.at };
      const wasReviewed = this.reviewed.delete(call.input);
      const isTold = result.denied ? this.#objections.unsaid(result.text) !== result.text : wasReviewed;
      const { lines, isFolded } = renderCall(call, whole(result), screen.width, isTold);
      if (isFolded) this.folds.add(() => renderWholeCall(whole(opener), whole(result), screen.width));
      this.#print(lines);
    } else if (result.ran && !result.hook) {
      // A command that the runtime ran itself, such as a goal's check.
      const { lines, isFolded } = foldOutput(whole(result), screen.width);
      if (isFolded) this.folds.add(() => outputLines(whole(result)));
      screen.print(lines, BRIEF);
    }
  }
}
