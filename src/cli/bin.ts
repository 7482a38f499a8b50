#!/usr/bin/env node
import * as modules from 'node:module';
import { join } from 'node:path';

/** With the wrong Node, Coppice would crash later and not say why. */
function wrongNode(): string | undefined {
  const { node } = process.versions;
  const [major = 0, minor = 0] = node.split('.').map(Number);
  if (major >= 22) return undefined;
  if (major * 1000 + minor < 20_019) return `Coppice needs Node 20.19 or later, and this is ${node}.`;
  const sqlite = modules.createRequire(import.meta.filename)('better-sqlite3/package.json');
  if (Number.parseInt(sqlite.version, 10) < 13) return undefined;
  return `Coppice was installed for Node 22 or later, and this is ${node}. Switch back, or install it again.`;
}

const problem = wrongNode();
if (problem) {
  console.error(problem);
  process.exit(1);
}
// Node 22 and later keep compiled code between runs. It lives beside the program, not in a folder that others can write.
(modules as { enableCompileCache?(folder: string): void }).enableCompileCache?.(join(import.meta.dirname, '.cache'));
void import('./main.ts');
