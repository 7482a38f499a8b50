import { UserError } from '../protocol/errors.ts';
import type { RunHandle } from '../runtime/index.ts';
import { read } from '../tools/files/read.ts';
import { denies } from '../tools/rules.ts';

/** What no agent may read does not reach a reviewer in a diff either. */
export async function isReadable(run: RunHandle, path: string): Promise<boolean> {
  try {
    return !denies(run.access().deny, (await read.prepare({ path }, run.tools.context())).intent);
  } catch (error) {
    if (error instanceof UserError) return false;
    throw error;
  }
}
