// Compiling is a quarter of a short command's CPU time, so compiled code is kept between runs. Node's own compile cache
// needs Node 22, and leaves out the functions that are compiled only when they are first called.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire, wrap } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';

function save(script: Script, path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.${process.pid}`, script.createCachedData());
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // The program is installed where this user cannot write.
  }
}

/** Caches the chunks of the program in this folder. The cache lives beside them, and not where others can write. */
export function cacheCompiledCode(folder: string): void {
  const uncached = new Map<string, Script>();
  process.once('exit', () => uncached.forEach(save));
  const { extensions } = createRequire(`${folder}/`);
  const loadUsually = extensions['.js'] as NodeJS.RequireExtensions['.js'];
  extensions['.cjs'] = (module, filename) => {
    if (dirname(filename) !== join(folder, 'chunks')) return loadUsually(module, filename);
    const source = readFileSync(filename);
    const path = join(folder, '.cache', `${basename(filename)}-${crc32(source)}-${process.version}`);
    const cachedData = existsSync(path) ? readFileSync(path) : undefined;
    const script = new Script(wrap(source.toString()), { filename, cachedData });
    if (!cachedData || script.cachedDataRejected) uncached.set(path, script);
    script.runInThisContext()(module.exports, createRequire(filename), module, filename, dirname(filename));
  };
}
