import * as z from 'zod/mini';
import type { Intent } from '../protocol/access.ts';
import type { Agent } from '../protocol/agent.ts';
import { type ChangeOutcome, canKeepBoth, type Preview } from '../protocol/changes.ts';
import { errorMessage, UserError } from '../protocol/errors.ts';
import { clip, plural } from '../protocol/format.ts';
import { type CallContext, findChild, type Result, type RuntimeTool } from '../runtime/index.ts';
import { giveWay } from '../time/pace.ts';
import { isContained } from '../tools/contained.ts';
import { deniedPaths } from '../tools/rules.ts';

const LISTED_CHARS = 2000;

/** What follows a list of conflicts. */
type Advise = (conflicts: ChangeOutcome['conflicts'], checkout: NonNullable<Agent['checkout']>) => string;

const adviseModel: Advise = (conflicts, { ref, base }) => {
  const both = canKeepBoth(conflicts) ? 'To keep both additions, yours first, call again with keepBoth. ' : '';
  return `${both}To merge the rest, call again with these paths in skip. Then make their changes with edit, from: git diff ${base.slice(0, 10)} ${ref} -- PATH`;
};

function describeMerge({ changed, conflicts }: ChangeOutcome, advice: string): Result {
  if (conflicts.length === 0) {
    const text =
      changed.length > 0 ? `Merged ${plural(changed.length, 'file')}: ${changed.join(', ')}` : 'Nothing new to merge.';
    return { text: clip(text, LISTED_CHARS), merged: changed };
  }
  const list = clip(conflicts.map(({ path, reason }) => `${path} (${reason})`).join(', '), LISTED_CHARS);
  return { text: `Nothing was changed. Conflicts: ${list}. ${advice}`.trim(), error: true };
}

interface Input {
  id: string;
  skip?: string[];
  keepBoth?: boolean;
  preview?: boolean;
}

/** One sub-agent's part of a call. */
interface Merge {
  nickname: string;
  paths: string[];
  preview(): Promise<Preview>;
  execute(): Promise<Result>;
}

async function prepareMerge(
  child: Agent,
  { skip, keepBoth }: Input,
  { run, call }: CallContext,
  advise: Advise,
): Promise<Merge> {
  const { nickname, checkout } = child;
  if (!checkout) throw new UserError(`${nickname} has no private checkout, so there is nothing to merge.`);
  const { openChanges } = await import('./changes.ts');
  // Opened afresh for the merge, since the child may be working again by then.
  const changes = () => openChanges(run.chat.services, run.chat.store, child.id);
  const { paths: changed, commit } = await changes().checkoutFiles();
  const paths = changed.filter((path) => !skip?.includes(path));
  const isDenied = deniedPaths(run.access().deny, 'edit');
  for (const path of paths) {
    await giveWay();
    if (isDenied({ subject: path })) throw new UserError(`Refused: a deny rule covers ${path}. Do not work around it.`);
  }
  const describe = (outcome: ChangeOutcome): Result => describeMerge(outcome, advise(outcome.conflicts, checkout));
  return {
    nickname,
    paths,
    async preview() {
      const { conflicts, ...preview } = await changes().previewMerge({ skip, keepBoth });
      if (conflicts.length > 0) throw new UserError(describe({ changed: [], conflicts }).text);
      return preview;
    },
    execute: async () => describe(await changes().merge({ skip, keepBoth, reviewed: commit, call })),
  };
}

/** Several merges under one question. Each stands or fails by itself, since two may conflict only with each other. */
function together(merges: Merge[], signal: AbortSignal): Pick<Merge, 'preview' | 'execute'> {
  return {
    async preview() {
      const previews: Preview[] = [];
      for (const { nickname, preview } of merges) {
        const refuse = (error: unknown): never => {
          throw new UserError(`None was merged, because of ${nickname}. ${errorMessage(error)}`);
        };
        previews.push(await preview().catch(refuse));
      }
      return { files: previews.flatMap(({ files }) => files), version: previews.map(({ version }) => version).join() };
    },
    async execute() {
      const results: Result[] = [];
      for (const { nickname, execute } of merges) {
        const result = signal.aborted ? failure('Stopped before this one.') : await execute().catch(failure);
        results.push({ ...result, text: `${nickname}: ${result.text}` });
      }
      return {
        text: results.map(({ text }) => text).join('\n'),
        error: results.some(({ error }) => error),
        merged: [...new Set(results.flatMap(({ merged = [] }) => merged))],
      };
    },
  };
}

const failure = (cause: unknown): Result => ({ text: errorMessage(cause), error: true });

const mergeTool = (advise: Advise): RuntimeTool<Input> => ({
  name: 'merge_agent',
  description:
    "Merge an isolated sub-agent's work into your files. Merge several in one call, with commas in id. A conflict changes nothing; skip leaves files out. preview only shows its diff.",
  guidance: 'Give writers separate files, or else isolation; edits to the same lines will not merge.',
  input: z.object({
    id: z.string(),
    skip: z.optional(z.array(z.string())),
    keepBoth: z.optional(z.boolean()),
    preview: z.optional(z.boolean()),
  }),
  changes: true,
  keepsEdits: true,

  async prepare(input, context) {
    const { run } = context;
    const named = input.id.split(',').map((id) => findChild(run, id.trim()));
    // The isolated steps of a chain share one checkout.
    const children = [...new Map(named.map((child) => [child.checkout?.ref ?? child.id, child])).values()];
    if (input.preview) {
      const subject = children.map(({ nickname }) => nickname).join(', ');
      const intent: Intent = { tool: 'merge_agent', effect: 'read', subject, rules: [] };
      return {
        intent,
        execute: async () => (await import('./preview-work.ts')).previewWork(run, children, input.skip),
      };
    }
    const merges: Merge[] = [];
    for (const child of children) merges.push(await prepareMerge(child, input, context, advise));
    const subject = merges
      .map(({ nickname, paths }) => `${nickname}: ${clip(paths.join(', '), LISTED_CHARS)}`)
      .join('\n');
    const contained = (await isContained(context)) || undefined;
    const { preview, execute } = merges.length === 1 && merges[0] ? merges[0] : together(merges, context.signal);
    return {
      intent: { tool: 'merge_agent', effect: 'change', subject, rules: ['merge_agent'], contained },
      preview,
      execute,
    };
  },
});

export const mergeAgent = mergeTool(adviseModel) as RuntimeTool;
/** For a caller that is no model, and so takes no advice. */
export const plainMerge = mergeTool(() => '');
