import * as z from 'zod/mini';
import { UserError } from '../../protocol/errors.ts';
import { clip, plural } from '../../protocol/format.ts';
import { denies } from '../../tools/rules.ts';
import { accessOf } from '../calls/gate.ts';
import { findChild } from '../delegation/roster.ts';
import type { Run } from '../run/run.ts';
import type { RuntimeTool } from '../services.ts';
import { escaped } from '../wording.ts';

const LISTED_CHARS = 2000;

const changesOf = async (run: Run, id: string) =>
  (await import('./changes.ts')).changesOf(run.session.services, findChild(run, id).id);

export const mergeAgent: RuntimeTool<{ id: string; skip?: string[] }> = {
  name: 'merge_agent',
  description: "Merge an isolated sub-agent's work into your files. A conflict changes nothing; skip leaves files out.",
  input: z.object({ id: z.string(), skip: z.optional(z.array(z.string())) }),
  changes: true,
  async intent({ id, skip }, { run }) {
    const { nickname, checkout } = findChild(run, id);
    if (!checkout) throw new UserError(`${nickname} has no private checkout, so there is nothing to merge.`);
    const paths = (await (await changesOf(run, id)).list()).files.flatMap(({ path }) =>
      skip?.includes(path) ? [] : path,
    );
    const { deny } = accessOf(run);
    const denied = paths.find((subject) => denies(deny, { tool: 'edit', effect: 'change', subject, rules: [] }));
    if (denied) throw new UserError(`Refused: a deny rule covers ${denied}. Do not work around it.`);
    const subject = `${nickname}: ${clip(paths.join(', '), LISTED_CHARS)}`;
    return { tool: 'merge_agent', effect: 'change', subject, rules: ['merge_agent'] };
  },
  async run({ id, skip }, { run }) {
    const { changed, conflicts } = await (await changesOf(run, id)).merge(skip);
    if (conflicts.length === 0) {
      const text =
        changed.length > 0
          ? `Merged ${plural(changed.length, 'file')}: ${changed.join(', ')}`
          : 'Nothing new to merge.';
      return { text: escaped(clip(text, LISTED_CHARS)), merged: changed };
    }
    const { base = '', ref } = findChild(run, id).checkout ?? {};
    const list = clip(conflicts.map(({ path, reason }) => `${path} (${reason})`).join(', '), LISTED_CHARS);
    const advice = `To merge the rest, call again with these paths in skip. Then make their changes with edit, from: git diff ${base.slice(0, 10)} ${ref} -- PATH`;
    return { text: escaped(`Nothing was changed. Conflicts: ${list}. ${advice}`), error: true };
  },
};
