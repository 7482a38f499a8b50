import { messageOf } from '../protocol/errors.ts';
import { isTree, type Tree } from '../settings/overrides.ts';
import { type Field, meaningOf, Unreadable, type Value } from './fields.ts';

async function parseToml(text: string): Promise<Tree> {
  const { parse, TomlError } = await import('smol-toml');
  try {
    return parse(text);
  } catch (error) {
    // Past its first line the message quotes the file, and a Codex configuration may hold keys.
    throw new Unreadable(messageOf(error).replace(/\n.*/s, ''), error instanceof TomlError ? error.line : undefined);
  }
}

function toValue(value: unknown): Value {
  if (Array.isArray(value)) return value.map(toValue);
  return isTree(value) ? { entries: Object.entries(value).map(([key, item]) => [key, toValue(item)]) } : String(value);
}

export async function readTomlFields(text: string): Promise<Field[]> {
  const lines = text.split('\n');
  return Object.entries(await parseToml(text)).flatMap(([key, value]) => {
    const meaning = meaningOf(key);
    // In Codex, `agents` is a table of settings rather than a list of children.
    if (!meaning || meaning === 'children') return [];
    const start = Math.max(
      0,
      lines.findIndex((line) => /[\w-]+(?=["']?\s*[=.\]])/.exec(line.slice(0, 80))?.[0] === key),
    );
    return { key, meaning, value: toValue(value), line: start + 1, lines: lines.slice(start) };
  });
}

/** A role that Codex's older layout declares as `[agents.NAME]` in `config.toml`. */
export interface Role {
  name: string;
  description?: string;
  file?: string;
}

export async function readRoles(text: string): Promise<Role[]> {
  // Most configurations declare none, and need no parser.
  if (!/^[ \t[]*"?agents\b/m.test(text)) return [];
  const { agents } = await parseToml(text);
  const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  return Object.entries(isTree(agents) ? agents : {}).flatMap(([name, role]) =>
    isTree(role) ? { name, description: textOf(role.description), file: textOf(role.config_file) } : [],
  );
}
