#!/usr/bin/env node
import * as modules from 'node:module';
import { join } from 'node:path';

// Node 22 and later keep compiled code between runs. It lives beside the program, not in a folder that others can write.
(modules as { enableCompileCache?(folder: string): void }).enableCompileCache?.(join(import.meta.dirname, '.cache'));
void import('./main.ts');
