import { availableParallelism, hostname } from 'node:os';
import { requireFrom } from '../../../app/add-ons.ts';
import { EXIT, say } from '../../../cli/output.ts';
import { UserError } from '../../../protocol/errors.ts';
import { POOL_NAME, POOL_NAME_RULE } from '../../../protocol/workers.ts';
import { coppiceHome, loadSettings } from '../../../settings/index.ts';
import { sandboxStatus } from '../../../tools/index.ts';
import { serveTasks } from '../worker/serve.ts';

interface Options {
  temporal?: string;
  pool?: string[];
  capacity?: number;
  name?: string;
}

export async function worker(
  _folder: string,
  { temporal, pool = ['default'], capacity, name }: Options,
): Promise<number> {
  const { env } = process;
  const home = coppiceHome(env);
  const settings = loadSettings({ home });
  const address = temporal ?? settings.get('workers.temporal') ?? env.TEMPORAL_ADDRESS;
  if (!address) throw new UserError("Give Temporal's address, as in --temporal 127.0.0.1:7233.");
  const pools = [...new Set(pool.flatMap((each) => each.split(',')).map((each) => each.trim()))];
  if (!pools.every((each) => POOL_NAME.test(each))) throw new UserError(POOL_NAME_RULE);
  const sdk = requireFrom(home, 'temporal');
  const { available, advice } = await sandboxStatus();
  if (!available) say(`There is no sandbox here, so each command needs approval or full access. ${advice}`);
  await serveTasks({
    sdk,
    address,
    home,
    env,
    pools,
    say,
    denyRead: settings.get('sandbox.denyRead'),
    name: name || hostname(),
    capacity: capacity ?? availableParallelism(),
  });
  return EXIT.ok;
}
