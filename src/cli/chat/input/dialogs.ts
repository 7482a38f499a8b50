// What takes the place of the message box for a moment.
import { fuzzyFilter, Input, matchesKey, SelectList } from '@earendil-works/pi-tui';
import { widest } from '../../text/columns.ts';
import { accent, bold, dim, fitLine, LIST_THEME } from '../theme.ts';

const MOST_ROWS = 10;
/** Before the label, between it and the hint, and after that. */
const LIST_MARGINS = 6;
const LIST_KEYS = ['up', 'down'] as const;

export interface Dialog {
  render(width: number, height: number): string[];
  /** Escape and Ctrl-C never come here: they close it. */
  handleKey(data: string): void;
}

/** Makes a dialog, which ends by calling `done`. */
export type DialogMaker<Value> = (done: (value: Value) => void) => Dialog;

export interface Choice<Value> {
  value: Value;
  label: string;
  hint?: string;
  isCurrent?: boolean;
}

export const framed = (title: string, lines: string[], keys: string, width: number): string[] => [
  accent('─'.repeat(width)),
  bold(fitLine(title, width)),
  ...lines,
  accent('─'.repeat(width)),
  dim(fitLine(keys, width)),
];

/** Those that hold each typed word come first, since scattered letters can score higher than a word does. */
export function narrowed<Each extends { label: string }>(choices: Each[], typed: string): Each[] {
  const words = typed.toLowerCase().split(/\s+/);
  const holdsWords = ({ label }: Each): number => Number(words.every((word) => label.toLowerCase().includes(word)));
  return fuzzyFilter(choices, typed, ({ label }) => label).toSorted((a, b) => holdsWords(b) - holdsWords(a));
}

/** A list to choose from, which typing narrows. */
export const picker =
  <Value>(title: string, choices: Choice<Value>[], narrow = narrowed): DialogMaker<Value> =>
  (done) => {
    const filter = new Input();
    let matches = choices;
    let selected = Math.max(
      0,
      choices.findIndex(({ isCurrent }) => isCurrent),
    );
    return {
      render(width, height) {
        const labelWidth = choices.some(({ hint }) => hint) ? Math.floor(width * 0.6) : width;
        // The list itself would cut a label or a hint with no sign of it.
        const labels = matches.map(({ label, isCurrent }) => fitLine(isCurrent ? `${label} ✓` : label, labelWidth - 4));
        const hintWidth = width - widest(labels) - LIST_MARGINS;
        const items = matches.map(({ hint = '' }, index) => {
          return { value: '', label: labels[index] ?? '', description: fitLine(hint, hintWidth) };
        });
        const layout = { minPrimaryColumnWidth: 1, maxPrimaryColumnWidth: labelWidth };
        const list = new SelectList(items, Math.max(1, Math.min(MOST_ROWS, height - 7)), LIST_THEME, layout);
        list.setSelectedIndex(selected);
        const lines = [...(filter.getValue() ? filter.render(width) : []), ...list.render(width)];
        return framed(title, lines, '↑↓ move · type to filter · Enter chooses · Esc cancels', width);
      },
      handleKey(data) {
        const move = LIST_KEYS.find((key) => matchesKey(data, key));
        const chosen = matches[selected];
        if (move) selected = (selected + (move === 'up' ? matches.length - 1 : 1)) % (matches.length || 1);
        else if (!matchesKey(data, 'enter')) {
          filter.handleInput(data);
          matches = narrow(choices, filter.getValue());
          selected = 0;
        } else if (chosen) done(chosen.value);
      },
    };
  };

/** A choice is typed by its start, since the letters of a message that was typed ahead may be scattered in one. */
export const confirmation = (title: string, choices: Choice<boolean>[]): DialogMaker<boolean> =>
  picker(title, choices, (all, typed) =>
    all.filter(({ label }) => label.toLowerCase().startsWith(typed.toLowerCase())),
  );

/** One line of text. A secret is never drawn. */
export const lineInput =
  (title: string, { isSecret = false } = {}): DialogMaker<string> =>
  (done) => {
    const input = new Input();
    input.focused = true;
    input.onSubmit = (text) => text.trim() && done(text.trim());
    return {
      render(width) {
        const lines = isSecret
          ? [`> ${'•'.repeat(Math.min(input.getValue().length, width - 2))}`]
          : input.render(width);
        return framed(title, lines, 'Enter confirms · Esc cancels', width);
      },
      handleKey: (data) => input.handleInput(data),
    };
  };
