import type { Entry } from '../../protocol/record.ts';
import type { ResultParts } from '../../store/records.ts';
import { isSignOff } from './sign-off.ts';

/** A text, and the entries that hold it. */
interface Reply {
  readonly text: string;
  readonly parts: ResultParts;
}

/** A reply of this length is taken for a report, and a shorter one only for a remark along the way. */
const REPORT_CHARS = 500;
const REMARK_CHARS = 30;

const NOTHING: Reply = { text: '', parts: [] };
const joined = (a: Reply, b: Reply, between = ''): Reply =>
  a.text && b.text ? { text: a.text + between + b.text, parts: [...a.parts, between, ...b.parts] } : a.text ? a : b;

/** Works out an agent's result from all that it has said. */
export class Replies {
  /** The newest whole reply, joined over the output limit. */
  #last = NOTHING;
  /** Before that: the newest reply with any text, and the newest that is long enough to be a report. */
  #earlier = NOTHING;
  #report = NOTHING;
  /** Text of the model call under way, or of one that broke and has not been made again. */
  #unfinished = NOTHING;
  #broke = false;
  #continues = false;
  #hasCalls = false;

  add(entry: Entry): void {
    if (this.#broke && (entry.kind === 'text' || entry.kind === 'call' || (entry.kind === 'step' && !isCut(entry)))) {
      this.#unfinished = NOTHING;
      this.#broke = false;
    }
    if (entry.kind === 'text') this.#unfinished = joined(this.#unfinished, { text: entry.text, parts: [entry.id] });
    if (entry.kind === 'call') this.#hasCalls = true;
    if (entry.kind !== 'step' || entry.purpose) return;
    this.#broke = isCut(entry) && !this.#hasCalls;
    if (this.#broke) return;
    if (!this.#continues) this.#retireLast();
    this.#last = joined(this.#last, this.#unfinished);
    this.#continues = (entry.finish === 'length' || entry.finish === 'paused') && !this.#hasCalls;
    this.#unfinished = NOTHING;
    this.#hasCalls = false;
  }

  #retireLast(): void {
    if (this.#last.text.trim()) this.#earlier = this.#last;
    if (this.#last.text.length > REPORT_CHARS) this.#report = this.#last;
    this.#last = NOTHING;
  }

  get last(): Reply {
    return this.#last;
  }

  /** The last reply; where that is blank or only signs off, with the report that came before it. */
  result(isSubAgent: boolean): Reply {
    const last = joined(this.#last, this.#unfinished, this.#continues ? '' : '\n\n');
    const text = last.text.trim();
    if (!text) return this.#report.text ? this.#report : this.#earlier;
    if (!isSignOff(text)) return last;
    if (this.#report.text) return joined(this.#report, last, '\n\n');
    // The user has seen a chat's earlier replies, but a parent has not.
    const saidMoreBefore = isSubAgent && this.#earlier.text.length > Math.max(REMARK_CHARS, text.length);
    return saidMoreBefore ? joined(this.#earlier, last, '\n\n') : last;
  }
}

const isCut = ({ finish }: { finish: string }): boolean => finish === 'broken' || finish === 'stopped';
