import type { PathMode } from '../../protocol/api/shares.ts';
import { isSecretName, loadMasker, SECRET_MASK } from '../../tools/secrets/outgoing.ts';
import { type HostPaths, pathFilter } from './paths.ts';

export type Filter = (text: string) => string;

/** A field that holds one path, whose spaces therefore belong to it. */
const PATH_FIELDS = new Set(['path', 'changed', 'merged', 'filesChanged']);
const KEPT_SPACE = '\ue000';

/** Masks these secrets and whatever looks like one, then shortens the host's paths. */
export async function loadFilter(secrets: string[], paths: PathMode, host: HostPaths): Promise<Filter> {
  const mask = await loadMasker(secrets);
  const shorten = pathFilter(paths, host);
  return (text) => shorten(mask(text));
}

/** Filters every string and key, at any depth, so that a new kind of entry is covered from the start. */
export function filtered(value: unknown, filter: Filter, field = ''): unknown {
  if (typeof value === 'string') {
    if (value && isSecretName(field)) return SECRET_MASK;
    // Input is JSON, whose escapes could hide a match.
    if (field === 'input' && /^\s*\{/.test(value)) {
      try {
        return JSON.stringify(filtered(JSON.parse(value), filter));
      } catch {
        return filter(value);
      }
    }
    const text = filter(value);
    const spaced = PATH_FIELDS.has(field) && /^[~/].* /.test(value) && text.includes('/');
    return spaced && text !== value ? filter(value.replaceAll(' ', KEPT_SPACE)).replaceAll(KEPT_SPACE, ' ') : text;
  }
  if (Array.isArray(value)) return value.map((item) => filtered(item, filter, field));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [filter(key), filtered(item, filter, key)]));
}
