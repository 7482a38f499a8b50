// Makes a clone ready to run: installs what is missing, and builds what has changed. It leaves stdin and stdout alone.
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const { env } = process;
const root = fileURLToPath(new URL('..', import.meta.url));
const node = (args, stdio = ['ignore', 2, 2]) => spawnSync(process.execPath, args, { cwd: root, stdio }).status === 0;

function fail(message) {
  console.error(message);
  process.exit(1);
}

/** The flags undo what an outer `npm install --global` or `npm pack --dry-run` hands down. */
function npm(...args) {
  if (!env.npm_execpath) fail('Run this through npm, such as with `npm start`.');
  return node([env.npm_execpath, ...args, '--prefix', root, '--global=false', '--dry-run=false']);
}

function packagesIn(lock) {
  const path = join(root, lock);
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).packages : {};
}

function matchesLock() {
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) => !path || optional || installed[path]?.version === version,
  );
}

const sqliteLoads = () => node(['--eval', 'require("better-sqlite3")(":memory:")'], 'ignore');

/**
 * Asked for a global package from git, npm links it to a temporary clone, deletes that, and reports success:
 * https://github.com/npm/cli/issues/3692
 */
function isDoomedLink() {
  const installed = join(env.npm_config_global_prefix ?? '', 'lib/node_modules/coppice');
  return env._PACOTE_NO_PREPARE_ && existsSync(installed) && realpathSync(installed) === realpathSync(root);
}

const [major, minor] = process.versions.node.split('.').map(Number);
if (major * 1000 + minor < 20_019) fail(`Coppice needs Node 20.19 or later, and this is ${process.versions.node}.`);
if (isDoomedLink()) fail('npm would leave a broken link. To install Coppice from git, add --install-links.');

// A linked node_modules belongs to another checkout.
if (!lstatSync(join(root, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink()) {
  if (!matchesLock()) {
    console.error('Installing packages...');
    // Unlike `npm ci`, this keeps what is already there, such as a compiled SQLite.
    const installed = npm('install', '--no-save', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
    if (!installed) fail('The packages could not be installed.');
  }
  // Packing needs only the build. This also catches a change of Node version.
  if (env.npm_lifecycle_event !== 'prepare' && !sqliteLoads()) {
    console.error('Setting up SQLite. Where it has to be compiled, this takes a few minutes...');
    // Otherwise node-gyp downloads Node's headers, which a machine behind a registry mirror cannot.
    const nodeFolder = join(process.execPath, '../..');
    if (existsSync(join(nodeFolder, 'include/node/node.h'))) env.npm_config_nodedir ??= nodeFolder;
    const built = npm('rebuild', 'better-sqlite3', '--ignore-scripts=false', '--loglevel=error') && sqliteLoads();
    if (!built) fail('SQLite could not be built. Install Python, make and a C++ compiler, then try again.');
  }
}
if (!node(['scripts/build.mjs'])) fail('The build failed.');
