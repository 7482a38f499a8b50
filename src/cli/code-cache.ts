// Compiling is a quarter of a short command's CPU time, so compiled code is kept between runs. Node's own compile cache
// needs Node 22, and leaves out the functions that are compiled only when they are first called.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire, Module } from 'node:module';
import { basename, dirname, join, sep } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';

const SIBLING = /^\.\/([^/]+\.cjs)$/;
/** Makes a module's source a function. It is joined as bytes, which spares the heap a second copy of the text. */
const [HEAD, TAIL] = [
  Buffer.from('(function (exports, require, module, __filename, __dirname) {'),
  Buffer.from('\n})'),
];

/** V8 keeps a property's name in its old generation. Sources that outlived the young one would make it double in size. */
const interned = (text: string): string => Object.keys({ [text]: 0 })[0] as string;

/** Above 128 a signal has ended it, as Ctrl-C ends a server. */
const hasFailed = (exitCode: number): boolean => exitCode > 0 && exitCode <= 128;

function save(script: Script, path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.${process.pid}`, script.createCachedData());
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // The program is installed where this user cannot write.
  }
}

/**
 * Caches the chunks of the program in this folder. The cache lives beside them, and not where others can write. It holds
 * only the functions that were called, so each command has its own, from the first time that it does not fail.
 */
export function cacheCompiledCode(folder: string, command = ''): void {
  const kept = join(folder, '.cache', /^[a-z]+$/.test(command) ? command : '');
  const uncached = new Map<string, Script>();
  process.once('exit', (code) => {
    if (!hasFailed(code)) uncached.forEach(save);
  });
  const chunks = join(folder, 'chunks');
  const requireUsually = createRequire(`${chunks}/`);
  const { cache, extensions } = requireUsually;

  function run(module: NodeJS.Module, name: string): void {
    const filename = `${chunks}${sep}${name}`;
    const source = readFileSync(filename);
    const path = `${kept}/${name}-${crc32(source)}-${process.version}`;
    const cachedData = existsSync(path) ? readFileSync(path) : undefined;
    const script = new Script(interned(Buffer.concat([HEAD, source, TAIL]).toString()), { filename, cachedData });
    if (!cachedData || script.cachedDataRejected) uncached.set(path, script);
    script.runInThisContext()(module.exports, requireInChunk, module, filename, chunks);
  }

  /** Node's search for a file takes longer than most chunks take to load, and a chunk's siblings need none. */
  const requireInChunk = Object.assign((id: string): unknown => {
    const name = SIBLING.exec(id)?.[1];
    if (!name) return requireUsually(id);
    const filename = `${chunks}${sep}${name}`;
    const known = cache[filename];
    if (known) return known.exports;
    const module = new Module(filename);
    cache[filename] = module;
    try {
      run(module, name);
    } catch (error) {
      delete cache[filename];
      throw error;
    }
    module.loaded = true;
    return module.exports;
  }, requireUsually);

  const loadUsually = extensions['.js'] as NodeJS.RequireExtensions['.js'];
  extensions['.cjs'] = (module, filename) =>
    dirname(filename) === chunks ? run(module, basename(filename)) : loadUsually(module, filename);
}
