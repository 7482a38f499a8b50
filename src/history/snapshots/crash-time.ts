// When a killed Coppice died, and its commands with it. What changed in a folder after that is not theirs.
import { spawn } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { historyFolder } from '../../settings/home.ts';
import { tryStat } from '../../tools/local/paths.ts';

/** Its input closes however Coppice ends. It then makes a file for each span in the last line that it read. */
const SCRIPT = 'while read -r line; do open=$line; done; for span in $open; do : > "$1/$span"; done';
const IDLE_MS = 2000;

const witnesses = new Map<string, { input: Writable | null; open: Set<number>; idle?: NodeJS.Timeout }>();

const endsFolder = (home: string): string => join(historyFolder(home), 'ends');
const endFile = (home: string, span: number): string => join(endsFolder(home), `${span}`);

function startWitness(home: string): Writable | null {
  mkdirSync(endsFolder(home), { recursive: true, mode: 0o700 });
  const args = ['-c', SCRIPT, 'coppice-witness', endsFolder(home)];
  const child = spawn('/bin/sh', args, { cwd: '/', env: {}, stdio: ['pipe', 'ignore', 'ignore'], detached: true });
  child.on('error', () => {}).unref();
  return child.stdin?.on('error', () => {});
}

/** Has the time noted if this process dies. Call the result once the span is over. */
export function watchSpan(home: string, span: number): () => void {
  const witness = witnesses.get(home) ?? { input: startWitness(home), open: new Set() };
  witnesses.set(home, witness);
  const tell = () => witness.input?.write(`${[...witness.open].join(' ')}\n`);
  clearTimeout(witness.idle);
  witness.open.add(span);
  tell();
  return () => {
    if (!witness.open.delete(span)) return;
    tell();
    if (witness.open.size > 0) return;
    witness.idle = setTimeout(() => {
      witnesses.delete(home);
      witness.input?.end();
    }, IDLE_MS).unref();
  };
}

/** For a process that lives on but has lost the chat, and so cannot put the end on record. */
export const noteEnd = (home: string, span: number): void => writeFileSync(endFile(home, span), '');

export const notedEnd = (home: string, span: number): number | undefined => tryStat(endFile(home, span))?.mtimeMs;

export const forgetEnd = (home: string, span: number): void => rmSync(endFile(home, span), { force: true });
