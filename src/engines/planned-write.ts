import type { Preview } from '../protocol/changes.ts';
import { diffForRecord, previewWrite } from '../tools/files/diff.ts';
import { resolvePath } from '../tools/files/place.ts';
import type { Outcome, ToolContext } from '../tools/types.ts';
import type { Request } from './types.ts';

export type WriteFacts = Pick<Outcome, 'created' | 'diff'>;

interface PlannedWrite {
  preview(context: ToolContext): Promise<Preview>;
  /** For the call's result. Ask just before the engine writes. */
  describe(context: ToolContext): Promise<WriteFacts>;
}

/** An engine's `write`, set against the file as it is now. Nothing if the engine does not say what it will write. */
export function plannedWrite({ path, content }: Request['input']): PlannedWrite | undefined {
  if (typeof path !== 'string' || typeof content !== 'string') return undefined;
  const after = Buffer.from(content);
  async function readFile(context: ToolContext): Promise<{ shown: string; before: Buffer | null }> {
    const place = await resolvePath(String(path), 'write', context);
    return { shown: place.shown, before: await context.workspace.read(place.path) };
  }
  return {
    async preview(context) {
      const { shown, before } = await readFile(context);
      return previewWrite(shown, before, after);
    },
    async describe(context) {
      const { shown, before } = await readFile(context);
      return before ? { diff: diffForRecord(shown, before, after) } : { created: true };
    },
  };
}
