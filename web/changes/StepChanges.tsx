import { plural } from '../../src/protocol/format.ts';
import { useAgent, useQuery } from '../data/index.ts';
import { NotLoaded } from '../ui/States.tsx';
import { FileDiffs } from './FileDiff.tsx';

/** All that the step with this entry changed: by its edits, its commands and its sub-agents. */
export function StepChanges({ agentId, entry }: { agentId: string; entry: number }) {
  const version = useAgent(agentId)?.usage.modelCalls;
  const { data, error, retry } = useQuery('GET /agents/:id/step', { id: agentId, query: { entry } }, { version });
  if (!data) return <NotLoaded title="Its changes could not be loaded" error={error} onRetry={retry} />;
  const { step, files, notKept } = data;
  return (
    <section aria-label={`Changes of step ${step}`} className="flex flex-col gap-2">
      <p className="text-xs text-muted">
        Step {step} changed {files.length > 0 ? plural(files.length, 'file') : 'no file'}.
        {notKept.length > 0 && ` Not kept: ${notKept.map(({ path }) => path).join(', ')}.`}
      </p>
      <FileDiffs files={files} />
    </section>
  );
}
