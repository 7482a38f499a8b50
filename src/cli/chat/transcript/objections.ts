import { escapeRegExp } from '../../../protocol/format.ts';
import type { EntryOf } from '../../../protocol/record.ts';

const OBJECTION = /^The \S+ hook `.*?` objects: (.*?)(…?)$/s;

/** A hook's objection has a warning of its own. The refusal that it leads to gives the reason again, for the model. */
export class Objections {
  #reasons: RegExp[] = [];

  /** An objection is kept in mind, and any other note loses the reasons that have been told. */
  once(note: EntryOf<'note'>): EntryOf<'note'> {
    const [, reason, isCut] = (note.warns && OBJECTION.exec(note.text)) || [];
    if (!reason) return { ...note, text: this.unsaid(note.text) };
    const words = escapeRegExp(reason).replace(/\s+/g, '\\s+');
    this.#reasons.push(new RegExp(`(?::\\s+|\\n\\s*)${words}${isCut ? '[^]*?' : ''}(?=\\s*(\\n|$))`));
    return note;
  }

  /** The text without the reasons that have been told. */
  unsaid(text: string): string {
    return this.#reasons.reduce((rest, reason) => rest.replace(reason, '.'), text);
  }

  forget(): void {
    this.#reasons = [];
  }
}
