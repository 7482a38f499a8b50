// Which of a folder's own values are in force. Agents can write its files, so no change to them may widen anything.
import { combine } from './overrides.ts';
import { settingAt } from './schema.ts';

export type Values = Record<string, unknown>;

export const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Whether a folder that is not trusted may lay `value` over `current`. */
export const onlyNarrows = (key: string, value: unknown, current: unknown): boolean =>
  isSame(value, current) || !!settingAt(key)?.narrows?.(value, current);

/** Whether the value can hold agents back, as a deny rule, a mode or a budget can. */
export const isRestriction = (key: string, value: unknown): boolean =>
  value !== undefined && !!settingAt(key)?.narrows?.(value, value);

/** For each key, the narrower of the restriction that is kept and the one among `values`. */
export function tighten(kept: Values, values: Values): Values {
  const narrower = Object.entries(values)
    .filter(([key, value]) => isRestriction(key, value) && (!(key in kept) || onlyNarrows(key, value, kept[key])))
    .map(([key, value]) => [key, combine(settingAt(key), kept[key], value)]);
  return { ...kept, ...Object.fromEntries(narrower) };
}

/** One key's values. Each is undefined where there is none. */
interface Candidates {
  /** In the folder's file now. */
  stated: unknown;
  /** In that file when the user trusted it. */
  trusted: unknown;
  /** The narrowest that the file has held since the user last accepted it. */
  restriction: unknown;
  /** What holds without the folder. */
  inherited: unknown;
}

/** The stated value, as far as it allows no more than the trusted one. */
export function withinTrust(
  key: string,
  { stated, trusted, inherited }: Candidates,
  inTrustedFolder: boolean,
): unknown {
  const setting = settingAt(key);
  if (setting?.addsUp && !setting.narrows) {
    const granted = [trusted ?? [], inherited].flat();
    const items = (stated as unknown[] | undefined)?.filter((item) => granted.includes(item));
    return items?.length || isSame(stated, trusted) ? items : undefined;
  }
  // Some values, such as a log's path, are harmless only because an untrusted folder's are confined.
  const isNew = stated !== undefined && !isRestriction(key, stated) && !isSame(stated, inherited);
  if (inTrustedFolder && isNew) return trusted;
  return onlyNarrows(key, stated ?? inherited, trusted ?? inherited) ? stated : trusted;
}

/** The value, or the restriction that the file has since lost. */
export function withRestriction(key: string, value: unknown, { restriction, inherited }: Candidates): unknown {
  const holds = restriction !== undefined && onlyNarrows(key, restriction, value ?? inherited);
  return holds ? combine(settingAt(key), value, restriction) : value;
}
