// node scripts/test-engines.mjs [--record] [ENGINE...] [-- VITEST_FLAG...]
// Installs vendors' agents into a cache and runs the conformance suite on each, where only loopback can be reached.
import { spawnSync } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const words = process.argv.slice(2);
const end = [...words, '--'].indexOf('--');
const [own, forVitest] = [words.slice(0, end), words.slice(end + 1)];
const named = own.filter((word) => word !== '--record');
const cache = process.env.ENGINES_CACHE ?? join(homedir(), '.cache', 'coppice-engine-tests');

function run([command, ...args], env) {
  const { status, error } = spawnSync(command, args, { stdio: 'inherit', env: { ...process.env, ...env } });
  if (error) throw error;
  if (status !== 0) process.exitCode = 1;
  return status === 0;
}

const withLoopback = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
// Codex names a folder in /tmp after its user, so one who only seemed to be root would meet the real root's.
const asUser = ['unshare', `--map-user=${process.getuid()}`, `--map-group=${process.getgid()}`];
const unshare =
  process.getuid() === 0 ? ['unshare', '-n', ...withLoopback] : ['unshare', '-rn', ...withLoopback, ...asUser];
if (process.platform !== 'linux')
  console.error('There are no network namespaces here, so engines can reach the network.');

for (const engine of named.length > 0 ? named : ['claude', 'codex', 'copilot', 'grok']) {
  if (!run([process.execPath, 'dist/coppice.cjs', 'add', engine], { COPPICE_HOME: cache })) continue;
  const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--config', 'tests/engines/vitest.config.ts'];
  const offline = process.platform === 'linux' ? unshare : [];
  const env = { ENGINE: engine, ENGINES_CACHE: cache, RECORD: own.includes('--record') ? '1' : '' };
  run([...offline, process.execPath, ...vitest, ...forVitest], env);
}
