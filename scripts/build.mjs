// Bundles the CLI into dist/, in chunks, so that a command loads only what it needs.
import { chmodSync, rmSync } from 'node:fs';
import { build } from 'rolldown';

rmSync('dist', { recursive: true, force: true });
await build({
  input: { coppice: 'src/cli/main.ts' },
  platform: 'node',
  external: ['better-sqlite3', '@vscode/ripgrep'],
  // CommonJS starts sooner: importing node:http as a module loads all of its lazy parts.
  output: { dir: 'dist', format: 'cjs', entryFileNames: '[name].cjs', chunkFileNames: 'chunks/[name].cjs' },
});
chmodSync('dist/coppice.cjs', 0o755);
