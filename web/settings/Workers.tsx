import { Server } from 'lucide-react';
import { describeWorker } from '../../src/protocol/workers.ts';
import { useQuery } from '../data/index.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button } from '../ui/Button.tsx';
import { Empty } from '../ui/States.tsx';
import { NumberSetting, UrlSetting } from './controls.tsx';
import { Fetched, Group, Row } from './layout.tsx';
import { useSetting } from './scope.tsx';

function Roster() {
  const roster = useQuery('GET /workers', {});
  return (
    <Fetched what="workers" from={roster}>
      {({ version, workers }) => (
        <Group title="Connected workers" action={<Button onClick={roster.retry}>Refresh</Button>}>
          {workers.map((worker) => (
            <Row key={worker.id} label={worker.name} about={describeWorker(worker)}>
              {worker.version !== version && <Badge tone="danger">Needs {version}</Badge>}
            </Row>
          ))}
          {workers.length === 0 && (
            <Empty icon={<Server />} title="No workers yet">
              Run <code className="font-mono text-xs">coppice worker --temporal ADDRESS</code> on each machine.
            </Empty>
          )}
        </Group>
      )}
    </Fetched>
  );
}

export function Workers() {
  const address = useSetting('workers.temporal').value;
  return (
    <>
      <Group title="Other machines" about="A sub-agent that is given a pool has its files and commands on a worker.">
        <UrlSetting
          name="workers.temporal"
          label="Temporal's address"
          about="Run coppice add temporal first."
          placeholder="127.0.0.1:7233"
        />
        <UrlSetting
          name="workers.host"
          label="This machine's address"
          about="Workers connect to it for their files."
          placeholder="127.0.0.1"
        />
        <NumberSetting name="workers.waitMinutes" label="Minutes to wait" about="For a pool that has no worker." />
      </Group>
      {address && <Roster key={address} />}
    </>
  );
}
