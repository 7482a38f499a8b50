import { useEntry } from '../data/index.ts';
import { onDemand } from '../ui/onDemand.tsx';
import { LoadFailed, Loading } from '../ui/States.tsx';

const Figure = onDemand(async () => (await import('./Figure.tsx')).Figure);

/** The chart or table that a call made. The call may be a sub-agent's. */
export function ArtifactRow({ call }: { call: number }) {
  const { data, error, retry } = useEntry(call);
  if (error) return <LoadFailed title="A chart or table could not be loaded" error={error} onRetry={retry} />;
  if (data?.kind !== 'call') return <Loading />;
  return <Figure tool={data.tool} input={data.input} />;
}
