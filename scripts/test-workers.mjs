// node scripts/test-workers.mjs [VITEST_ARGUMENT...]
// Tests remote workers against a real Temporal server, which needs `temporal` on PATH.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { installSdk } from '../tests/workers/cluster.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

installSdk();
const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--config', 'tests/workers/vitest.config.ts'];
process.exitCode = spawnSync(process.execPath, [...vitest, ...process.argv.slice(2)], { stdio: 'inherit' }).status ?? 1;
