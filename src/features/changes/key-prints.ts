// Kept versions and refs hold files exactly, keys included. Their diff may be read by a process that lacks the key,
// or after the key was replaced. So a writer leaves a print of each key, which finds it in a text but does not give it.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { realKeys } from '../../tools/secrets.ts';

const START_CHARS = 3;

const folderIn = (home: string): string => join(home, 'key-prints');

function printOf(key: string): string {
  const hash = process.getBuiltinModule('node:crypto').hash('sha256', key);
  return `${Buffer.from(key.slice(0, START_CHARS)).toString('hex')}-${key.length}-${hash}`;
}

export function saveKeyFingerprints(home: string, secrets: string[]): void {
  for (const key of realKeys(secrets)) {
    const path = join(folderIn(home), printOf(key));
    if (existsSync(path)) continue;
    mkdirSync(folderIn(home), { recursive: true, mode: 0o700 });
    writeFileSync(path, '');
  }
}

/** The keys in these texts that any writer in this home has known. */
export function printedKeysIn(home: string, texts: string[]): string[] {
  const prints = existsSync(folderIn(home)) ? readdirSync(folderIn(home)) : [];
  return prints.flatMap((print) => {
    const [hex = '', length] = print.split('-');
    const start = Buffer.from(hex, 'hex').toString();
    for (const text of start ? texts : []) {
      for (let at = text.indexOf(start); at >= 0; at = text.indexOf(start, at + 1)) {
        const candidate = text.slice(at, at + Number(length));
        if (printOf(candidate) === print) return candidate;
      }
    }
    return [];
  });
}
