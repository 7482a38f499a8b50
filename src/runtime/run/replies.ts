import type { Entry } from '../../protocol/record.ts';
import type { ResultParts } from '../../store/records.ts';

interface Said {
  text: string;
  parts: ResultParts;
}

const SIGN_OFF_CHARS = 200;
const SIGN_OFF =
  /^\W*(all |i'?m |i am |task |work )?(done|finished|completed?|ok(ay)?|that'?s (all|it)|nothing (else|more|further))\b|let me know|\babove\b/i;
const nothing = (): Said => ({ text: '', parts: [] });
const joined = (a: Said, b: Said, between = ''): Said =>
  a.text && b.text ? { text: a.text + between + b.text, parts: [...a.parts, between, ...b.parts] } : a.text ? a : b;

/** Works out an agent's result from all that it has said. */
export class Replies {
  /** The newest whole reply, joined over the output limit. */
  #last = nothing();
  /** Before that: the newest reply with any text, and the newest that is long enough to be a report. */
  #earlier = nothing();
  #report = nothing();
  /** Text of the model call under way, or of one that broke and has not been made again. */
  #unfinished = nothing();
  #broke = false;
  #continues = false;
  #hasCalls = false;

  add(entry: Entry): void {
    if (this.#broke && (entry.kind === 'text' || entry.kind === 'call' || (entry.kind === 'step' && !isCut(entry)))) {
      this.#unfinished = nothing();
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
    this.#unfinished = nothing();
    this.#hasCalls = false;
  }

  #retireLast(): void {
    if (this.#last.text.trim()) this.#earlier = this.#last;
    if (this.#last.text.length > 2.5 * SIGN_OFF_CHARS) this.#report = this.#last;
    this.#last = nothing();
  }

  get last(): string {
    return this.#last.text;
  }

  /** The last reply; where that is blank or only signs off, with the report that came before it. */
  result(isSubAgent: boolean): Said {
    const last = joined(this.#last, this.#unfinished, this.#continues ? '' : '\n\n');
    const text = last.text.trim();
    if (text.length > SIGN_OFF_CHARS) return last;
    if (!text) return this.#report.text ? this.#report : this.#earlier;
    const signsOff = isSubAgent && SIGN_OFF.test(text) && this.#earlier.text.length > Math.max(30, text.length);
    return joined(this.#report.text || !signsOff ? this.#report : this.#earlier, last, '\n\n');
  }
}

const isCut = ({ finish }: { finish: string }): boolean => finish === 'broken' || finish === 'stopped';
