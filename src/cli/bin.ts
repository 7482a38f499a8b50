#!/usr/bin/env node
import * as modules from 'node:module';
import { join } from 'node:path';

// Node 22 and later keep compiled code between runs. It lives beside the program, not in a folder that others can write.
(modules as { enableCompileCache?(folder: string): void }).enableCompileCache?.(join(import.meta.dirname, '.cache'));

// An older Node would fail later, and not say why.
const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
if (major * 1000 + minor < 20_019) {
  console.error(`Coppice needs Node 20.19 or later, and this is ${process.versions.node}.`);
  process.exit(1);
}
void import('./main.ts');
