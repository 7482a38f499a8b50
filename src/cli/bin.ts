#!/usr/bin/env node
import { createRequire } from 'node:module';

/** With the wrong Node, Coppice would crash later and not say why. */
function wrongNode(): string | undefined {
  const { node } = process.versions;
  const [major = 0, minor = 0] = node.split('.').map(Number);
  if (major >= 22) return undefined;
  if (major * 1000 + minor < 20_019) return `Coppice needs Node 20.19 or later, and this is ${node}.`;
  const sqlite = createRequire(import.meta.filename)('better-sqlite3/package.json');
  if (Number.parseInt(sqlite.version, 10) < 13) return undefined;
  return `Coppice was installed for Node 22 or later, and this is ${node}. Switch back, or install it again.`;
}

const problem = wrongNode();
if (problem) {
  console.error(problem);
  process.exit(1);
}
void import('./code-cache.ts').then(({ cacheCompiledCode }) => {
  cacheCompiledCode(import.meta.dirname, process.argv[2]);
  return import('./main.ts');
});
