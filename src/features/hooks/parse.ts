// The hooks in one file, of any format. One that cannot be used is reported, and costs no other.
import { dirname, relative } from 'node:path';
import type { Value } from '../../definitions/fields.ts';
import { cutFrontMatter } from '../../definitions/front-matter.ts';
import { parseToml } from '../../definitions/toml.ts';
import { readValue } from '../../definitions/yaml-values.ts';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import { nearest } from '../../protocol/nearest.ts';
import { realPath } from '../../settings/files.ts';
import { isJsonObject, type JsonObject, parseJsonObject } from '../../settings/json.ts';
import { type Locations, userHome } from '../../setup/places.ts';
import { lineOf } from '../../setup/read.ts';
import { translateRule } from '../../tools/claude-rules.ts';
import { quote } from '../../tools/shell/quote.ts';
import { FORMATS } from './formats.ts';
import { describeHook, type FormatName, type Hook, type HookEvent, type HookFile, isGuard } from './hook.ts';
import { checkToolMatcher, readMatcher } from './matcher.ts';

const MAX_HOOKS = 500;
const MAX_SECONDS = 3600;
/** For the events at which the user sits and waits. */
const BRIEF_SECONDS = 30;
const MAX_BLOCKS = 8;
const CURSOR_BLOCKS = 5;
/** Events that other products have, and that judge nothing which Coppice's agents do. Any other may be a mistyped guard. */
const HARMLESS_EVENTS =
  /^(session_?end|setup|after|post|error|stopFailure|permissionDenied|teammate|task|elicitation|config|worktree|instructions|cwd|file|directory|message|interrupt|notification|workspace|beforeTab)/i;
/** Keys that stand beside the events: Codex's and Gemini CLI's switches and state, and comments such as `//` or `_note`. */
const NOT_AN_EVENT = /^(state|enabled|disabled|notifications|\W.*|_.*)$/;

interface Skipped {
  name: string;
  reason: string;
  guard: boolean;
}

export interface Parsed {
  hooks: Hook[];
  skipped: Skipped[];
  /** The key that turns off all of its product's hooks. */
  disables?: string;
}

const asJson = (value: Value): unknown => {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.map(asJson);
  return Object.fromEntries(value.entries.map(([key, item]) => [key, asJson(item)]));
};

async function readConfig({ path, inline }: HookFile, text: string): Promise<JsonObject> {
  if (inline) return 'hooks' in inline ? inline : { hooks: inline };
  if (path.endsWith('.toml')) return parseToml(text);
  if (!path.endsWith('.md')) return parseJsonObject(text, '{"hooks": {}}');
  const field = cutFrontMatter(text)?.fields.find(({ key }) => key === 'hooks');
  return field ? { hooks: asJson(await readValue(field.head, field.lines.slice(1))) || {} } : {};
}

/** Front matter has only text. */
const isOn = (value: unknown): boolean => value === true || value === 'true';
const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value.trim() ? value : undefined);
const positive = (value: unknown): number | undefined => (Number(value) > 0 ? Number(value) : undefined);

/** One word for the shell, in which only what `variable` matches is expanded. */
export const withVariables = (text: string, variable: RegExp): string =>
  text
    .split(variable)
    .map((piece, index) => (index % 2 ? `"${piece}"` : piece && quote(piece)))
    .join('') || "''";

function commandOf({ type = 'command', command, bash, exec, args, linux, osx, powershell }: JsonObject): string {
  if (type !== 'command') throw new UserError(`Coppice runs only hooks of the type "command", not "${type}".`);
  const written =
    textOf(exec) ?? textOf(bash) ?? textOf(process.platform === 'darwin' ? osx : linux) ?? textOf(command);
  if (!written) throw new UserError(powershell ? 'It has a command for PowerShell only.' : 'It has no "command".');
  if (!exec && !Array.isArray(args)) return written;
  const words = [written, ...[args ?? []].flat()].map(String);
  return words.map((word) => (/^[\w./=-]+$/.test(word) ? word : withVariables(word, /(\$\{\w+\})/))).join(' ');
}

/** Trust is bound to the scripts that a command names from the project's root, and so must be a skill's own. */
function fromProjectRoot(command: string, { isPrompt, scope, base, path }: HookFile): string {
  if (!isPrompt || scope !== 'project') return command;
  const folder = `\${CLAUDE_PROJECT_DIR}/${relative(base, dirname(path))}`;
  return command.replace(/\$(CLAUDE_SKILL_DIR\b|\{CLAUDE_SKILL_DIR\})/g, () => folder);
}

function matcherOf(written: unknown, format: FormatName, eventName: string): string | undefined {
  const matcher = readMatcher(written);
  const { events, tools } = FORMATS[format];
  const event = events[eventName];
  const isTriedOnTools = typeof event === 'string' && /ToolUse|Permission/.test(event);
  if (matcher && isTriedOnTools) checkToolMatcher(matcher, Object.values(tools).flat());
  return matcher;
}

function rulesOf(written: unknown, file: HookFile, where: Locations): string[] | undefined {
  if (written === undefined) return undefined;
  const anchors = { folder: realPath(where.folder), base: realPath(file.base), userHome: userHome(where) };
  const { rules, reason } = translateRule(String(written), 'ask', anchors);
  if (rules.length === 0) throw new UserError(`Its "if" cannot be used. ${reason}`);
  return rules;
}

function secondsOf({ timeoutSec, timeout }: JsonObject, format: FormatName, event: HookEvent): number {
  const given = positive(timeoutSec) ?? positive(format === 'gemini' ? Number(timeout) / 1000 : timeout);
  const isBrief = event === 'UserPromptSubmit' || event === 'SessionEnd';
  return Math.min(given ?? (isBrief ? BRIEF_SECONDS : FORMATS[format].seconds), MAX_SECONDS);
}

function blocksOn({ failClosed, onFailure }: JsonObject, format: FormatName, event: HookEvent): Hook['blocksOn'] {
  if (isOn(failClosed) || onFailure === 'block') return 'any failure';
  return format === 'copilot' && event === 'PreToolUse' ? 'error' : undefined;
}

function maxBlocksOf({ loop_limit }: JsonObject, format: FormatName): number {
  const usual = format === 'cursor' ? CURSOR_BLOCKS : MAX_BLOCKS;
  return Math.min(positive(loop_limit) ?? usual, MAX_BLOCKS);
}

const variablesIn = (env: unknown): Record<string, string> =>
  Object.fromEntries(
    Object.entries(isJsonObject(env) ? env : {}).flatMap(([name, value]) =>
      /^[a-z_]\w*$/i.test(name) ? [[name, String(value)]] : [],
    ),
  );

/** Claude Code groups handlers under a matcher. Cursor and Copilot list them flat. */
function handlersIn(listed: unknown): JsonObject[] {
  return [listed ?? []].flat().flatMap((item) => {
    if (!isJsonObject(item)) return [{}];
    const { matcher, sequential } = item;
    return 'hooks' in item ? handlersIn(item.hooks).map((handler) => ({ matcher, sequential, ...handler })) : [item];
  });
}

/** Gemini CLI's switches, which its older releases kept beside the events. */
const switchesIn = ({ hooks, hooksConfig }: JsonObject): JsonObject => Object.assign({}, hooks, hooksConfig);

/** The key by which a file turns off all of its product's hooks. */
function disablingKey(config: JsonObject): string | undefined {
  if (isOn(config.disableAllHooks)) return 'disableAllHooks';
  if (switchesIn(config).enabled === false) return '"enabled": false';
  const features = isJsonObject(config.features) ? config.features : {};
  return (features.hooks ?? features.codex_hooks) === false ? '[features]' : undefined;
}

function isTurnedOff({ name, command, enabled }: JsonObject, config: JsonObject): boolean {
  const { disabled } = switchesIn(config);
  return enabled === false || (Array.isArray(disabled) && disabled.includes(name ?? command));
}

function noSuchEvent(name: string, format: FormatName): UserError {
  const meant = HARMLESS_EVENTS.test(name) ? undefined : nearest(name, Object.keys(FORMATS[format].events));
  return new UserError(`Coppice has no event "${name}".${meant ? ` Did you mean ${meant}?` : ''}`);
}

/** Throws if the file as a whole cannot be read. */
export async function parseHooks(file: HookFile, text: string, where: Locations): Promise<Parsed> {
  const config = await readConfig(file, text);
  const { hooks: byEvent = {} } = config;
  if (!isJsonObject(byEvent)) throw new UserError('"hooks" must be an object, with a list for each event.');
  const format = file.tool in FORMATS ? (file.tool as FormatName) : 'claude';
  const parsed: Parsed = { hooks: [], skipped: [], disables: disablingKey(config) };

  function toHook(eventName: string, event: HookEvent, handler: JsonObject): Hook {
    return {
      file,
      format,
      event,
      eventName,
      matcher: matcherOf(handler.matcher, format, eventName),
      rules: rulesOf(handler.if, file, where),
      command: fromProjectRoot(commandOf(handler), file),
      cwd: textOf(handler.cwd) ?? '.',
      env: { ...variablesIn(config.env), ...variablesIn(handler.env) },
      seconds: secondsOf(handler, format, event),
      isAsync: (isOn(handler.async) && !isOn(handler.asyncRewake)) || event === 'Notification',
      inOrder: FORMATS[format].inOrder ?? isOn(handler.sequential),
      once: (file.isPrompt && isOn(handler.once)) || undefined,
      blocksOn: blocksOn(handler, format, event),
      maxBlocks: maxBlocksOf(handler, format),
      scripts: [],
    };
  }

  const events = Object.entries(byEvent).filter(([name]) => !NOT_AN_EVENT.test(name));
  for (const [eventName, listed] of events) {
    const known = Object.hasOwn(FORMATS[format].events, eventName) ? FORMATS[format].events[eventName] : undefined;
    const event = typeof known === 'object' ? known.event : known;
    for (const handler of handlersIn(listed)) {
      if (parsed.hooks.length + parsed.skipped.length >= MAX_HOOKS)
        throw new UserError(`It has over ${MAX_HOOKS} hooks.`);
      const isOff = isTurnedOff(handler, config);
      try {
        if (isOff) throw new UserError('It is turned off.');
        if (!event) throw noSuchEvent(eventName, format);
        parsed.hooks.push(toHook(eventName, event, handler));
      } catch (error) {
        const command = textOf(handler.command ?? handler.bash ?? handler.url ?? handler.prompt);
        const line = lineOf(text, command ?? eventName);
        parsed.skipped.push({
          name: describeHook({
            eventName,
            matcher: textOf(handler.matcher),
            command: command ?? String(handler.type ?? '?'),
          }),
          reason: `${line ? `Line ${line}: ` : ''}${errorMessage(error)}`,
          guard: !isOff && (event ? isGuard({ event, isAsync: false }) : !HARMLESS_EVENTS.test(eventName)),
        });
      }
    }
  }
  return parsed;
}
