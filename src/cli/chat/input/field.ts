import {
  type AutocompleteProvider,
  type AutocompleteSuggestions,
  Editor,
  matchesKey,
  type TUI,
} from '@earendil-works/pi-tui';
import { escapeControls } from '../../output.ts';
import { truncate, widest } from '../../text/columns.ts';
import type { Screen } from '../screen.ts';
import { dim, fitLine, LIST_THEME, paintedWidth } from '../theme.ts';

const PASTE = '\x1b[200~';
const END_OF_PASTE = '\x1b[201~';
/** The editor would turn tabs into spaces, which spoils a Makefile or a table. It holds this picture of one instead. */
const TAB = '␉';
/** The editor lays out all of its text for each key, so more is held as a paste, behind a mark. */
const LONGEST_SHOWN = 20_000;
const SUGGESTIONS_SHOWN = 8;
/** How the library lays out a list: what it keeps free at the sides, and its column of labels with their gap. */
const LIST = { margins: 4, gap: 2, labels: { least: 12, most: 32 } };

interface Look {
  /** Stands before the first line. */
  prompt: string;
  placeholder?: string;
  rule?: (line: string) => string;
}

/** A box to write in: the library's editor, with a prompt. */
export class Field {
  readonly #editor: Editor;
  /** The text for which the open list of suggestions was made. */
  #suggestedFor: string | undefined;
  /** The editor's, when it was last drawn. */
  #width: number;

  constructor(screen: Screen, onSubmit: (text: string) => void) {
    this.#width = screen.width;
    // This is all that an editor uses of the library's own screen.
    const host = {
      requestRender: screen.redraw,
      get terminal() {
        return { rows: screen.height };
      },
    };
    const theme = { borderColor: (line: string) => line, selectList: LIST_THEME };
    this.#editor = new Editor(host as unknown as TUI, theme, { autocompleteMaxVisible: SUGGESTIONS_SHOWN });
    this.#editor.focused = true;
    this.#editor.onSubmit = (text) => onSubmit(text.replaceAll(TAB, '\t'));
  }

  get text(): string {
    return this.#editor.getExpandedText().replaceAll(TAB, '\t');
  }

  set text(text: string) {
    const isHuge = text.length > LONGEST_SHOWN;
    this.#editor.setText(isHuge ? '' : forEditor(text));
    if (isHuge) this.handleKey(PASTE + forEditor(text) + END_OF_PASTE);
  }

  get isEmpty(): boolean {
    return this.#editor.getText() === '';
  }

  startsWith(text: string): boolean {
    return this.#editor.getText().startsWith(text);
  }

  get isSuggesting(): boolean {
    return this.#editor.isShowingAutocomplete();
  }

  /** Puts text back that could not be sent, before whatever has been typed since. */
  restore(text: string): void {
    this.text = [text, this.text].filter(Boolean).join('\n');
  }

  remember(text: string): void {
    if (text.length <= LONGEST_SHOWN) this.#editor.addToHistory(forEditor(text));
  }

  suggestFrom(provider: AutocompleteProvider): void {
    this.#editor.setAutocompleteProvider({
      ...provider,
      getSuggestions: async (lines, ...rest) => {
        const text = lines.join('\n');
        const suggestions = await provider.getSuggestions(lines, ...rest);
        this.#suggestedFor = text;
        return suggestions && fitted(suggestions, this.#width);
      },
    });
  }

  handleKey(data: string): void {
    // Enter must not take a suggestion that quick typing has overtaken.
    const isStale = this.isSuggesting && this.#suggestedFor !== this.#editor.getText();
    if (isStale && matchesKey(data, 'enter')) this.#editor.handleInput('\x1b');
    this.#editor.handleInput(data.startsWith(PASTE) ? data.replaceAll('\t', TAB).replace(/[\x7f-\x9f]/g, '') : data);
  }

  render(width: number, { prompt, placeholder = '', rule = dim }: Look): string[] {
    const indent = paintedWidth(prompt) + 1;
    this.#width = Math.max(4, width - indent);
    const [top = '', ...rest] = this.#editor.render(this.#width);
    const bottom = rest.findLastIndex((line) => line.startsWith('───'));
    const widened = (line = ''): string => rule(line + '─'.repeat(indent));
    const lines = rest
      .slice(0, bottom)
      .map((line, row) => `${row ? ' '.repeat(indent) : `${prompt} `}${line.trimEnd()}`);
    if (this.isEmpty) lines[0] += dim(fitLine(placeholder, width - indent - 1));
    return [widened(top), ...lines, widened(rest[bottom]), ...rest.slice(bottom + 1).map((line) => line.trimEnd())];
  }
}

/** The list itself would cut a label or a description with no sign of it. */
function fitted({ items, prefix }: AutocompleteSuggestions, width: number): AutocompleteSuggestions {
  const { margins, gap, labels } = LIST;
  const needed = prefix.startsWith('/') ? widest(items.map(({ label }) => label)) + gap : labels.most;
  const column = Math.max(labels.least, Math.min(labels.most, needed));
  const fit = ({ value, label, description }: (typeof items)[number]) => ({
    value,
    label: truncate(label, description ? column - gap : width - margins),
    description: description && fitLine(description, width - margins - column),
  });
  return { items: items.map(fit), prefix };
}

const forEditor = (text: string): string => escapeControls(text).replaceAll('\t', TAB);
