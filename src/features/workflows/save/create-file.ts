import { join } from 'node:path';
import { UserError } from '../../../protocol/errors.ts';
import type { RuntimeTool } from '../../../runtime/index.ts';
import { previewWrite } from '../../../tools/files/diff.ts';
import { fileIntent } from '../../../tools/files/place.ts';
import { write } from '../../../tools/files/write.ts';
import { resolveLinks } from '../../../tools/local/paths.ts';
import { pathRules } from '../../../tools/path-rules.ts';

/**
 * Creates a workflow's file. An agent's file tools never write in `.coppice/`, so no model is given this: only the user's
 * command calls it. To the gate it is a `write` in the workspace, so the same mode, rules and hooks apply.
 */
export const createFile: RuntimeTool<{ path: string; content: string }> = {
  name: write.name,
  description: '',
  input: write.input,
  changes: true,
  namesChange: true,

  async prepare({ path, content }, context) {
    const { workspace, files } = context;
    async function locate() {
      const place = await workspace.locate(path, pathRules(context));
      if (!/^\.coppice\/workflows\/[\w-]+\.js$/.test(path) || place.path !== join(resolveLinks(workspace.root), path))
        throw new UserError(
          `Nothing was saved: ${path} leads to ${place.path}, which is not among the project's workflows.`,
        );
      if (place.zone === 'secret')
        throw new UserError(`Nothing was saved: ${place.path} is Coppice's own data, or is denied.`);
      if (await workspace.read(place.path)) throw exists();
      return place;
    }
    const exists = () => new UserError(`${path} exists already. Choose another name.`, 'conflict');
    const after = Buffer.from(content);
    return {
      intent: fileIntent(write.name, path, { ...(await locate()), zone: 'workspace' }, 'write'),
      preview: async () => previewWrite(path, null, after),
      async execute() {
        const place = await locate();
        await files.keep(place.path, null, after);
        if (!(await workspace.replace(place.path, null, after))) throw exists();
        return { text: '', changed: path, created: true };
      },
    };
  },
};
