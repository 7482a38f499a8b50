import { expect, test } from 'vitest';
import { processesLeft } from '../engines/support.ts';
import { call, setUp } from '../support/coppice.ts';

test.runIf(process.platform === 'linux')(
  'unsandboxed commands, and all that they started, end when Coppice is killed',
  async () => {
    const coppice = await setUp({
      agents: {
        ROOT: [
          call('bash', { command: 'sleep 600', background: true }),
          call('bash', { command: 'true' }),
          call('bash', { command: "setsid sleep 600 & trap '' TERM; sleep 600; true" }),
        ],
      },
    });
    const run = coppice.run('ROOT', '--permissions', 'full');
    const sleeping = () => processesLeft(coppice).filter(({ command }) => command.startsWith('sleep'));
    await expect.poll(sleeping, { timeout: 30_000 }).toHaveLength(3);
    run.signal('SIGKILL');
    await expect.poll(() => processesLeft(coppice), { timeout: 30_000 }).toEqual([]);
  },
);
