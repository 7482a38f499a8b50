import type { AutocompleteItem, AutocompleteProvider } from '@earendil-works/pi-tui';
import type { Agent } from '../../../protocol/agent.ts';
import type { Definition } from '../../../protocol/definition.ts';
import { dotted } from '../../../protocol/format.ts';
import { completeSlashCommand, type SlashCommandInfo } from '../../../protocol/slash-commands.ts';
import { oneLine } from '../../output.ts';

const MOST_AGENTS = 6;

interface Sources {
  commands(): Promise<SlashCommandInfo[]>;
  /** For a command's argument, where it has a list of them. */
  values(command: string): readonly string[] | undefined;
  agents(): Agent[];
  /** What a new sub-agent can be. */
  roles(): Promise<Definition[]>;
  files(search: string): Promise<string[]>;
}

const item = (value: string, label: string, description = ''): AutocompleteItem => ({
  value: oneLine(value),
  label: oneLine(label),
  description: oneLine(description),
});

/** Suggests commands after a `/` that opens the message, and sub-agents, roles and files after an `@`. The rest waits for Tab. */
export function completion(sources: Sources): AutocompleteProvider {
  async function commands(typed: string): Promise<AutocompleteItem[]> {
    const found = completeSlashCommand(await sources.commands(), typed);
    return found.map(({ name, hint, description }) => item(`/${name}`, `/${name}`, dotted(description, hint)));
  }

  async function files(search: string, mark: string): Promise<AutocompleteItem[]> {
    return (await sources.files(search)).map((path) => item(mark + (/\s/.test(path) ? `"${path}"` : path), path));
  }

  function agents(search: string): AutocompleteItem[] {
    const matches = ({ parentId, name, nickname }: Agent) =>
      parentId && `${name} ${nickname}`.toLowerCase().includes(search.toLowerCase());
    const found = sources.agents().filter(matches).slice(-MOST_AGENTS);
    return found.map(({ name, nickname }) => item(`@${nickname}`, nickname, name));
  }

  async function roles(search: string): Promise<AutocompleteItem[]> {
    const found = search ? (await sources.roles()).filter(({ name }) => name.startsWith(search)) : [];
    return found.slice(0, MOST_AGENTS).map(({ name, description }) => item(`@${name}`, name, description));
  }

  /** The best file comes before any role, so that `@in` and Tab give `index.ts` rather than `investigate`. */
  async function mentions(search: string): Promise<AutocompleteItem[]> {
    const [paths, named] = await Promise.all([files(search, '@'), roles(search)]);
    return [...agents(search), ...paths.slice(0, 1), ...named, ...paths.slice(1)];
  }

  /** `lead` is what stands before the word in the message. */
  async function suggest(word: string, lead: string, isAskedFor?: boolean): Promise<AutocompleteItem[]> {
    if (!lead && word.startsWith('/')) return commands(word.slice(1));
    if (word.startsWith('@')) return mentions(word.slice(1));
    if (!isAskedFor) return [];
    const values = sources.values(/^\/(\S+) +$/.exec(lead)?.[1] ?? '');
    if (values) return values.filter((value) => value.includes(word.toLowerCase())).map((value) => item(value, value));
    return word ? files(word, '') : [];
  }

  return {
    async getSuggestions(lines, row, column, { force }) {
      const before = lines[row]?.slice(0, column) ?? '';
      const prefix = before.slice(-300).split(/\s/).at(-1) ?? '';
      // Whatever is wrong with a source is told when its command is used.
      const lead = '\n'.repeat(row) + before.slice(0, before.length - prefix.length);
      const items = await suggest(prefix, lead, force).catch(() => []);
      return { items, prefix };
    },
    applyCompletion(lines, row, column, { value }) {
      const line = lines[row] ?? '';
      const before = `${line.slice(0, column).replace(/\S{1,300}$/, '')}${value} `;
      return { lines: lines.with(row, before + line.slice(column)), cursorLine: row, cursorCol: before.length };
    },
  };
}
