// Which hooks are in force. A project's are those that the user trusted, whatever has become of their files since.
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import type { SetupItem } from '../../protocol/setup.ts';
import { decode } from '../../settings/files.ts';
import { trustedCopy, trustsFile } from '../../settings/trust.ts';
import { readIfPossible } from '../../settings/trusted-copies.ts';
import type { Locations } from '../../setup/places.ts';
import { brokenItem, readText } from '../../setup/read.ts';
import { describeHook, type Hook, type HookFile, isGuard } from './hook.ts';
import { type Parsed, parseHooks } from './parse.ts';
import { findScripts } from './scripts.ts';

export interface Loaded {
  /** Those in force. */
  hooks: Hook[];
  /** All that was found, for the user. */
  items: SetupItem[];
}

const NOTHING: Parsed = { hooks: [], skipped: [] };
const WAITS = 'It runs a program, so it waits for your trust.';
const AS_TRUSTED = 'It runs as it was trusted, until you accept the change.';
const NO_ENV_FILE = "What it writes to CLAUDE_ENV_FILE does not reach agents' commands.";
const NOT_IN_BROWSER = 'It does not run for a chat in the browser, which has no end.';

const itemFor = (hook: Hook): SetupItem => ({
  kind: 'hook',
  name: describeHook(hook),
  source: hook.file.path,
  active: true,
  guard: isGuard(hook) || undefined,
  ...(hook.event === 'SessionEnd' && { reason: NOT_IN_BROWSER }),
  ...(hook.file.isPrompt && { when: 'once its skill or command is used' }),
});

/** All that its file says of it. */
const wording = ({ scripts: _, ...hook }: Hook): string => JSON.stringify(hook);

/** A project's hook as it was trusted, and what the user must know of it. */
function asTrusted(hook: Hook, { home, folder }: Locations): { inForce?: Hook; change?: string } {
  const copyOf = (path: string): Buffer | undefined => trustedCopy(home, folder, path);
  const scripts = findScripts(hook, copyOf).map((script) => ({ ...script, trusted: copyOf(script.path) }));
  const isNew = scripts.find(({ path, trusted }) => !trusted && readIfPossible(path));
  if (isNew) return { change: `${relative(folder, isNew.path)} is not as it was when you trusted the folder.` };
  const changed = scripts.find(({ path, trusted }) => trusted && !trustsFile(home, folder, path));
  const change = changed && `${relative(folder, changed.path)} has changed. ${AS_TRUSTED}`;
  return { inForce: { ...hook, scripts }, change };
}

/** Variables such as PATH change what a command runs, but their values may be keys. The name says all of a short command. */
function describeGrant(hook: Hook): string {
  const whole = [...Object.keys(hook.env).map((name) => `${name}=…`), hook.command].join(' ');
  return whole === hook.command && /^.{0,120}$/.test(whole) ? describeHook(hook) : whole;
}

function remarkOn(script: string, name: string): string | undefined {
  if (!existsSync(script)) return `${name} does not exist.`;
  const text = String(readIfPossible(script) ?? '');
  if (/^#![^\n]*sh\r\n/.test(text)) return `${name} has Windows line ends, which a shell cannot run.`;
  return text.includes('CLAUDE_ENV_FILE') ? NO_ENV_FILE : undefined;
}

/** What trust in a hook would be bound to, and what is amiss with its scripts. */
function describeScripts(hook: Hook, folder: string): Pick<SetupItem, 'grants' | 'covers' | 'reason'> {
  const paths = findScripts(hook, readIfPossible).map(({ path }) => path);
  const present = paths.filter((path) => readIfPossible(path));
  const remarks = paths.map((path) => remarkOn(path, relative(folder, path)));
  const reason = remarks.find(Boolean) ?? (hook.command.includes('CLAUDE_ENV_FILE') ? NO_ENV_FILE : undefined);
  return { grants: describeGrant(hook), covers: [hook.file.path, ...present], ...(reason && { reason }) };
}

function underTrust(stated: Hook[], trusted: Hook[], where: Locations): Loaded {
  const loaded: Loaded = { hooks: [], items: [] };
  const statedNow = new Set(stated.map(wording));
  const trustedThen = new Set(trusted.map(wording));
  for (const hook of [...stated, ...trusted.filter((each) => !statedNow.has(wording(each)))]) {
    const { inForce, change } = trustedThen.has(wording(hook)) ? asTrusted(hook, where) : { change: WAITS };
    const item = { ...itemFor(hook), active: Boolean(inForce) };
    if (inForce) loaded.hooks.push(inForce);
    if (statedNow.has(wording(hook))) {
      loaded.items.push({
        ...item,
        ...describeScripts(hook, where.folder),
        ...(change && { needsTrust: true, reason: change }),
      });
    } else if (inForce) {
      loaded.items.push({ ...item, needsTrust: true, reason: `The file no longer has it. ${AS_TRUSTED}` });
    }
  }
  return loaded;
}

async function loadFile(file: HookFile, where: Locations): Promise<Loaded & Pick<Parsed, 'disables'>> {
  const { path: source } = file;
  const problems: SetupItem[] = [];
  let stated = NOTHING;
  try {
    stated = await parseHooks(file, readText(source) ?? '', where);
    for (const { name, reason, guard } of stated.skipped) {
      problems.push({ kind: 'hook', name, source, active: false, reason, guard: guard || undefined });
    }
    if (file.scope !== 'project') return { ...stated, items: [...stated.hooks.map(itemFor), ...problems] };
  } catch (error) {
    problems.push(brokenItem({ kind: 'hook', name: 'hooks', source, guard: true }, error));
  }
  const copy = file.scope === 'project' && trustedCopy(where.home, where.folder, source);
  const trusted = copy ? await parseHooks(file, decode(copy), where).catch(() => NOTHING) : NOTHING;
  const { hooks, items } = underTrust(stated.hooks, trusted.hooks, where);
  return { hooks, items: [...items, ...problems], disables: trusted.disables };
}

export async function loadHooks(files: HookFile[], where: Locations): Promise<Loaded> {
  const loaded = await Promise.all(files.map(async (file) => ({ file, ...(await loadFile(file, where)) })));
  const disabling = loaded.filter(({ disables }) => disables).map(({ file, disables }) => ({ ...file, key: disables }));
  // A project cannot turn off the user's own hooks.
  const parts = loaded.map(({ file, hooks, items }): Loaded => {
    const by = disabling.find(
      ({ tool, scope }) => tool === file.tool && (scope === 'personal' || scope === file.scope),
    );
    if (!by) return { hooks, items };
    const reason = `${by.key} in ${by.path} turns it off.`;
    return { hooks: [], items: items.map(({ needsTrust: _, ...item }) => ({ ...item, active: false, reason })) };
  });
  return { hooks: parts.flatMap(({ hooks }) => hooks), items: parts.flatMap(({ items }) => items) };
}
