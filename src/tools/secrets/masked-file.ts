import { UserError } from '../../protocol/errors.ts';
import { applyMasks, MASKS } from './masks.ts';
import type { Redactor } from './redactor.ts';

/** A mask in the masked text, and what the file has there. */
interface Hidden {
  start: number;
  end: number;
  mask: string;
  value: string;
}

function lineAround(text: string, at: number): string {
  const end = text.indexOf('\n', at);
  return text.slice(text.lastIndexOf('\n', at) + 1, end < 0 ? undefined : end).trim();
}

function onlyValue(candidates: Hidden[]): string | undefined {
  const values = new Set(candidates.map(({ value }) => value));
  return values.size === 1 ? candidates[0]?.value : undefined;
}

/** A file as a model sees it. It turns what the model writes back into real text, so that no mask replaces a secret. */
export class MaskedFile {
  readonly text: string;
  readonly #hidden: Hidden[] = [];

  constructor(
    private readonly name: string,
    private readonly real: string,
    redactor: Redactor,
  ) {
    const spans = redactor.find(real);
    this.text = applyMasks(real, spans);
    let shift = 0;
    for (const { start, end, mask } of spans) {
      this.#hidden.push({
        start: start + shift,
        end: start + shift + mask.length,
        mask,
        value: real.slice(start, end),
      });
      shift += mask.length - (end - start);
    }
  }

  isInsideMask(offset: number): boolean {
    return this.#hidden.some(({ start, end }) => start < offset && offset < end);
  }

  /** The real text of a stretch of the masked one. */
  realSlice(from: number, to = this.text.length): string {
    return this.real.slice(this.#realOffset(from), this.#realOffset(to));
  }

  #realOffset(offset: number): number {
    const before = this.#hidden.filter(({ end }) => end <= offset);
    return before.reduce((sum, { mask, value }) => sum + value.length - mask.length, offset);
  }

  /** Puts the secrets back into text that is to replace a stretch of the masked one. Throws rather than guess. */
  restore(written: string, from = 0, to = this.text.length): string {
    return written.replace(MASKS, (mask, at: number) => {
      const inFile = this.#hidden.filter((each) => each.mask === mask);
      if (inFile.length === 0) {
        if (this.real.includes(mask)) return mask;
        throw new UserError(
          `${mask} only masks a secret, and ${this.name} does not hold that one. Nothing was written. Leave the mask out, or copy the value with a command that does not print it.`,
        );
      }
      const replaced = inFile.filter(({ start, end }) => start >= from && end <= to);
      const onSameLine = inFile.filter(({ start }) => lineAround(this.text, start) === lineAround(written, at));
      const value = onlyValue(replaced) ?? onlyValue(onSameLine) ?? onlyValue(inFile);
      if (value !== undefined) return value;
      throw new UserError(
        `${mask} masks several secrets in ${this.name}, so nothing was written. Use edit, with at most one of them in old.`,
      );
    });
  }
}
