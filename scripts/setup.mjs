// Makes a clone ready to run: installs what is missing, and builds what has changed. It leaves stdin and stdout alone.
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const node = (args, stdio = ['ignore', 2, 2]) => spawnSync(process.execPath, args, { cwd: root, stdio }).status === 0;

function fail(message) {
  console.error(message);
  process.exit(1);
}

/** The flags undo what an outer `npm install --global` or `npm pack --dry-run` hands down. */
function npm(...args) {
  if (!process.env.npm_execpath) fail('Run this through npm, such as with `npm start`.');
  return node([process.env.npm_execpath, ...args, '--prefix', root, '--global=false', '--dry-run=false']);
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

// A linked node_modules belongs to another checkout.
if (!lstatSync(join(root, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink()) {
  if (!matchesLock()) {
    console.error('Installing packages...');
    // Unlike `npm ci`, this keeps what is already there, such as a compiled SQLite.
    const installed = npm('install', '--no-save', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
    if (!installed) fail('The packages could not be installed.');
  }
  // Packing needs only the build. This also catches a change of Node version.
  if (process.env.npm_lifecycle_event !== 'prepare' && !sqliteLoads()) {
    console.error('Setting up SQLite. Where it has to be compiled, this takes a few minutes...');
    const built = npm('rebuild', 'better-sqlite3', '--ignore-scripts=false') && sqliteLoads();
    if (!built) fail('SQLite could not be built. Install Python, make and a C++ compiler, then try again.');
  }
}
if (!node(['scripts/build.mjs'])) fail('The build failed.');
