import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Opens the text in the user's editor. Gives nothing if the editor failed, or the text was emptied. */
export async function editText(text: string): Promise<string | undefined> {
  const folder = mkdtempSync(join(tmpdir(), 'coppice-'));
  const path = join(folder, 'plan.md');
  try {
    writeFileSync(path, `${text}\n`);
    const editor = process.env.VISUAL || process.env.EDITOR || 'vi';
    // Standard output may be a pipe that takes the answer.
    const [code] = await once(spawn('sh', ['-c', `${editor} "$1"`, 'sh', path], { stdio: [0, 2, 2] }), 'exit');
    return (code === 0 && new TextDecoder().decode(readFileSync(path)).trim()) || undefined;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
