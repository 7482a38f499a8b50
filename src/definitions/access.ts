// Each limit in a file is read alone, and the role gets what all of them allow.
// So a repeated, misplaced or misread field can take a tool away, but never add one.
import { PERMISSION_MODES } from '../protocol/access.ts';
import { DELEGATION_TOOLS, type Definition } from '../protocol/definition.ts';
import { nearest } from '../settings/nearest.ts';
import {
  entriesOf,
  type Field,
  isNo,
  isYes,
  lineOf,
  type Report,
  squash,
  Unreadable,
  type Value,
  wordOf,
} from './fields.ts';
import type { Format } from './formats.ts';
import { allow, everything, forbid, type Grant, intersect } from './grant.ts';
import { allowList, denyList, itemsOf, toolsToAllow, toolsToForbid } from './tool-lists.ts';

const WRITERS = ['write', 'edit'];

/** In OpenCode, one permission covers every way to change a file. */
const withWriters = (tools: readonly string[]): readonly string[] =>
  tools.some((tool) => WRITERS.includes(tool)) ? [...tools, ...WRITERS] : tools;

/** Anything but a clear yes is a no. `ask` leaves the decision to the chat's permission mode. */
function permits(field: Field, name: string, action: Value, report: Report): boolean {
  if (isYes(action) || /^(allow|ask)$/.test(wordOf(action))) return true;
  if (!isNo(action) && wordOf(action) !== 'deny') {
    report(lineOf(field, name), `"${name}" must be allow, ask, deny, true or false. It is read as deny.`);
  }
  return false;
}

/** OpenCode's `*` also crosses folders in a path. */
function asPattern(name: string, written: string): string {
  if (!/^(read|write|edit|patch|list)$/.test(name)) return written;
  return written.replace(/^\$HOME\b/, '~').replace(/(?<!\*\*\/)(?<=^|\/)\*(?!\*)/g, '**/*');
}

/** Applies an OpenCode map of tools to actions, or to maps of patterns. The last match wins. */
function applyMap(grant: Grant, field: Field, format: Format, report: Report): Grant {
  const { value } = field;
  const maps = Array.isArray(value) ? value.map(entriesOf) : [entriesOf(value) ?? [['*', value]]];
  const entries = maps.flatMap((map) => {
    if (!map) throw new Unreadable(`"${field.key}" must map each tool to allow, ask or deny.`, field.line);
    return map;
  });
  for (const [index, [name, rule]] of entries.entries()) {
    for (const [written, action] of entriesOf(rule) ?? [['*', rule]]) {
      const pattern = asPattern(name, written);
      if (!permits(field, name, action, report)) {
        forbid(grant, withWriters(toolsToForbid(field, name, report)), pattern);
      } else if (index > 0 || name !== '*' || format.tool !== 'opencode') {
        // A leading `"*": allow` only states the default, and must not undo what `tools` turned off.
        const tools = toolsToAllow(field, name, format, report);
        allow(grant, field.meaning === 'permission' && name === 'edit' ? WRITERS : tools, pattern);
      }
    }
  }
  return grant;
}

function toolsField(field: Field, format: Format, report: Report): Grant {
  const entries = entriesOf(field.value);
  if (format.tool === 'opencode' && field.value === '') return everything();
  if (!entries) return allowList(field, format, report);
  // Unlisted tools stay on in OpenCode. Elsewhere a map that turns tools on reads as a list of them.
  const unlistedStayOn = format.tool === 'opencode' || (entries.length > 0 && entries.every(([, on]) => isNo(on)));
  return applyMap(unlistedStayOn ? everything() : new Map(), field, format, report);
}

function childrenField({ value }: Field): Grant {
  const grant = everything();
  forbid(grant, DELEGATION_TOOLS);
  for (const name of itemsOf(value)) allow(grant, DELEGATION_TOOLS, name);
  return grant;
}

function without(tools: string[]): Grant {
  const grant = everything();
  forbid(grant, tools);
  return grant;
}

/** `permissions: read-only` names one of Coppice's modes, as the setting does. */
const isModeName = (value: Value): boolean => PERMISSION_MODES.some((mode) => mode === wordOf(value));

function isReadOnly(field: Field, report: Report): boolean {
  const word = squash(wordOf(field.value));
  if (field.meaning === 'permission') return wordOf(field.value) === 'read-only';
  if (field.meaning === 'sandbox') return !!nearest(word, ['readonly'], 2) || !!nearest(word, ['plan'], 1);
  if (field.meaning !== 'readOnly' || isNo(word)) return false;
  if (!isYes(word)) report(field.line, `"${field.key}" must be true or false. It is read as true.`);
  return true;
}

type Access = Pick<Definition, 'tools' | 'inherits' | 'only' | 'deny' | 'readOnly'>;

export function readAccess(fields: Field[], format: Format, report: Report): Access {
  const having = (meaning: Field['meaning']): Field[] => fields.filter((field) => field.meaning === meaning);
  const grants = having('tools').map((field) => toolsField(field, format, report));
  const permissions = having('permission').filter(({ value }) => value !== '');
  for (const field of permissions) {
    const [tools] = grants;
    // The one exception: OpenCode documents that `permission` overrides `tools`.
    const overrides = format.tool === 'opencode' && field.key === 'permission' && permissions.length === 1;
    if (overrides && tools && entriesOf(field.value) && having('tools').every(({ value }) => entriesOf(value))) {
      applyMap(tools, field, format, report);
    } else if (!isModeName(field.value)) grants.push(applyMap(everything(), field, format, report));
  }
  grants.push(...having('without').map((field) => denyList(field, report)), ...having('children').map(childrenField));
  const features = having('features').flatMap(({ value }) => entriesOf(value) ?? []);
  if (features.some(([name, on]) => name === 'shell_tool' && isNo(on))) grants.push(without(['bash']));
  const readOnly = fields.some((field) => isReadOnly(field, report));
  if (readOnly) grants.push(without(WRITERS));
  return { ...intersect(grants), readOnly };
}
