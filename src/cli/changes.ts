import { isatty } from 'node:tty';
import { plural } from '../protocol/format.ts';
import { findAgent } from './find.ts';
import { commandLine } from './invocation.ts';
import { EXIT, print, printJson, printTable, say } from './output.ts';
import { describeCheckout, labelOf } from './rows.ts';
import { withApp } from './with-app.ts';

type Options = { json?: boolean };

/** Only the patch goes to stdout, so that it can be piped. */
export function diff(folder: string, id: string, { json }: Options): Promise<number> {
  return withApp(true, async (app) => {
    const { agent } = findAgent(app.store, folder, id);
    const changes = await app.changes(agent.id);
    if (json) {
      printJson(changes);
      return EXIT.ok;
    }
    const { files, patch, unattributed, checkout, canMerge, canUndo } = changes;
    if (patch && isatty(1)) print(patch);
    else if (patch) process.stdout.write(patch.endsWith('\n') ? patch : `${patch}\n`);
    const standing = canMerge ? 'not merged' : !canUndo ? 'undone' : checkout && 'merged';
    say(`${labelOf(agent)} changed ${plural(files.length, 'file')}${files.length && standing ? `: ${standing}` : ''}.`);
    if (checkout) say(describeCheckout({ ...agent, checkout }) ?? '');
    if (unattributed.length) say('Unattributed, changed while its commands ran; undo leaves these:');
    for (const { path, change } of unattributed) say(`- ${path}${change === 'deleted' ? ' (deleted)' : ''}`);
    if (canMerge) say(`To merge: ${commandLine('merge', agent.id)}`);
    else if (canUndo) say(`To undo: ${commandLine('undo', agent.id)}`);
    return EXIT.ok;
  });
}

const applying =
  (action: 'merge' | 'undo', done: string) =>
  (folder: string, id: string, { json }: Options): Promise<number> =>
    withApp(true, async (app) => {
      const { agent } = findAgent(app.store, folder, id);
      const outcome = await app[action](agent.id);
      const { changed, conflicts } = outcome;
      if (json) printJson(outcome);
      else if (conflicts.length) {
        say(`Nothing was changed: ${plural(conflicts.length, 'conflict')}.`);
        printTable(conflicts.map(({ path, reason }) => [path, reason]));
      } else {
        say(`${done} the work of ${labelOf(agent)}: ${plural(changed.length, 'file')} changed.`);
        if (changed.length) printTable(changed.map((path) => [path]));
      }
      return conflicts.length ? EXIT.failed : EXIT.ok;
    });

export const merge = applying('merge', 'Merged');
export const undo = applying('undo', 'Undid');
