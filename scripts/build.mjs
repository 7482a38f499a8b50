// Builds into dist/ whatever has changed: the CLI, and the web app unless --no-web is given.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { lighterTerminal } from './lighter-terminal.mjs';
import { wasmModules } from './wasm-modules.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

function filesIn(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? [path] : [];
  const names = readdirSync(path).filter((name) => name !== 'node_modules');
  return names.sort().flatMap((name) => filesIn(join(path, name)));
}

async function whenChanged(name, sources, output, build) {
  const hash = createHash('sha256');
  for (const file of [...sources, 'package.json', 'package-lock.json', 'scripts/build.mjs'].flatMap(filesIn)) {
    hash.update(`${file}\0`).update(readFileSync(file));
  }
  const digest = hash.digest('hex');
  const stamp = `dist/.${name}-sources`;
  if (existsSync(output) && existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;
  console.error(`Building the ${name}...`);
  rmSync(stamp, { force: true });
  await build();
  writeFileSync(stamp, digest);
}

// Commander loads child_process for executable subcommands, which Coppice has none of.
const withoutSubprocesses = {
  name: 'without-subprocesses',
  resolveId: (id, importer) => (id === 'node:child_process' && importer?.includes('/commander/') ? '\0none' : null),
  load: (id) => (id === '\0none' ? 'export {}' : null),
};

/** The bundle holds copies of other people's packages, so their licences go with it. */
function licenceNotices(chunks) {
  const modules = chunks.flatMap(({ moduleIds = [] }) => moduleIds);
  const folders = new Set(modules.flatMap((id) => /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
    return `## ${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
  });
  return notices.join('\n');
}

// In chunks, so that a command loads only what it needs.
await whenChanged('CLI', ['src'], 'dist/coppice.cjs', async () => {
  const { build } = await import('rolldown');
  const { importGlobPlugin } = await import('rolldown/experimental');
  const threads = filesIn('src').filter((file) => file.endsWith('-worker.ts'));
  for (const folder of ['dist/chunks', 'dist/.cache']) rmSync(folder, { recursive: true, force: true });
  const { output } = await build({
    input: {
      coppice: 'src/cli/bin.ts',
      library: 'src/app/library/index.ts',
      reaper: 'src/tools/local/reaper.ts',
      ...Object.fromEntries(threads.map((file) => [basename(file, '.ts'), file])),
    },
    platform: 'node',
    external: ['better-sqlite3', '@vscode/ripgrep', 'sharp'],
    plugins: [importGlobPlugin(), withoutSubprocesses, lighterTerminal, wasmModules],
    // These build tables as they load, which only a command that uses them should pay for.
    treeshake: { moduleSideEffects: [{ test: /jsonc-parser|@exodus.bytes.(?!encoding\.js)/, sideEffects: false }] },
    resolve: {
      alias: {
        // Its main file is UMD, whose own imports a bundler cannot follow.
        'jsonc-parser': 'jsonc-parser/lib/esm/main.js',
        // Vega's build for Node awaits the native canvas package as it loads, and a trial drawing needs none.
        'vega-canvas': resolve('node_modules/vega-canvas/build/vega-canvas.browser.js'),
      },
    },
    // CommonJS starts sooner: importing node:http as a module loads all of its lazy parts.
    output: {
      dir: 'dist',
      format: 'cjs',
      dynamicImportInCjs: false,
      // Functions keep their names, for stack traces and profiles. V8 holds ASCII source in half the bytes.
      minify: { compress: true, mangle: { toplevel: true, keepNames: true }, codegen: { asciiOnly: true } },
      entryFileNames: '[name].cjs',
      chunkFileNames: 'chunks/[name].cjs',
    },
  });
  writeFileSync('dist/licences.md', licenceNotices(output));
  copyFileSync('node_modules/@hyzyla/pdfium/dist/pdfium.wasm', 'dist/pdfium.wasm');
  chmodSync('dist/coppice.cjs', 0o755);
});

await whenChanged('types', ['src/protocol', 'src/app/library/types.ts'], 'dist/types', () => {
  const flags = ['--ignoreConfig', '--noCheck', '--declaration', '--emitDeclarationOnly', '--rootDir', 'src'];
  execFileSync(
    process.execPath,
    ['node_modules/typescript/bin/tsc', ...flags, '--outDir', 'dist/types', 'src/app/library/types.ts'],
    {
      stdio: ['ignore', 2, 2],
    },
  );
});

await whenChanged('API schemas', ['src/protocol', 'scripts/response-schemas.mjs'], 'dist/responses.json', async () => {
  const { responseSchemas } = await import('./response-schemas.mjs');
  writeFileSync('dist/responses.json', JSON.stringify(responseSchemas()));
});

if (existsSync('web') && !process.argv.includes('--no-web')) {
  await whenChanged('workbench', ['web', 'src/protocol'], 'dist/web/index.html', () => {
    for (const root of ['web', 'web/share'])
      execFileSync(process.execPath, ['node_modules/vite/bin/vite.js', 'build', root, '--logLevel', 'warn'], {
        env: { ...process.env, NODE_ENV: 'production' },
        stdio: ['ignore', 2, 2],
      });
  });
}
