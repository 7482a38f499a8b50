import { UserError } from '../protocol/errors.ts';
import { editList, type ListEdit, type Overrides, type SettingKey } from '../protocol/settings.ts';
import { checkOverrides, knownSetting } from './overrides.ts';

/** What these edits make of the lists that one scope sets now, as values to set and keys to reset. */
export function editLists(own: Overrides, edits: Record<string, ListEdit>): { set: Overrides; unset: string[] } {
  const set: Record<string, string[]> = {};
  const unset: string[] = [];
  for (const [key, edit] of Object.entries(edits)) {
    const { kind, addsUp } = knownSetting(key);
    if (!kind.accepts([])) throw new UserError(`The setting "${key}" is not a list, so it can only be set or reset.`);
    const before = own[key as SettingKey] as string[] | undefined;
    const list = editList(before, edit);
    // An empty list that does not add up still overrides a broader scope's.
    if (list.length === 0 && (addsUp || !before)) unset.push(key);
    else set[key] = list;
  }
  return { set: checkOverrides(set), unset };
}
