import { findAgent } from '../../../cli/find.ts';
import { commandLine } from '../../../cli/invocation.ts';
import { EXIT, printJson, printPatch, say } from '../../../cli/output.ts';
import { finishDespiteSignal } from '../../../cli/signals.ts';
import { agentLabel, describeCheckout } from '../../../cli/text/agents.ts';
import { printTable } from '../../../cli/text/columns.ts';
import { withApp } from '../../../cli/with-app.ts';
import { type ChangedFile, canKeepBoth, type NotKept } from '../../../protocol/changes.ts';
import { clip, describeMergeState, plural } from '../../../protocol/format.ts';
import type { StepDetails } from '../../../protocol/step-details.ts';

type Options = { json?: boolean; keepBoth?: boolean; step?: number };

function sayNotKept(heading: string, notKept: NotKept[] = []): void {
  if (notKept.length) say(heading);
  for (const { path, reason } of notKept) say(`- ${path}: ${reason}`);
}

function sayUncertain(paths: string[] = [], advice = ''): void {
  if (paths.length === 0) return;
  say(`Changed while a command ran, so it may include others' saves: ${clip(paths.join(', '), 300)}.${advice}`);
}

/** Only the patch goes to stdout, so that it can be piped. */
function printFiles(files: ChangedFile[]): void {
  printPatch(files);
  for (const file of files) if (!file.patch) say(`Left out, since the diff is too large: ${file.path}`);
}

function printStep({ step, files, notKept }: StepDetails): void {
  printFiles(files);
  say(`Step ${step} changed ${plural(files.length, 'file')}.`);
  sayNotKept('Not kept:', notKept);
}

export function diff(folder: string, id: string | undefined, { json, step }: Options): Promise<number> {
  return withApp({ attended: true }, async (app) => {
    const { agent } = findAgent(app.store, folder, id);
    if (step) {
      (json ? printJson : printStep)(await app.step(agent.id, { step }));
      return EXIT.ok;
    }
    const changes = await app.changes(agent.id);
    if (json) {
      printJson(changes);
      return EXIT.ok;
    }
    const { files, notKept, checkout, canMerge, canUndo } = changes;
    printFiles(files);
    const standing = describeMergeState(changes);
    say(`${agentLabel(agent)} changed ${plural(files.length, 'file')}${standing ? `: ${standing}` : ''}.`);
    for (const file of files) if (file.skipped) say(`Skipped, not merged: ${file.path}`);
    if (checkout) say(describeCheckout({ ...agent, checkout }) ?? '');
    sayUncertain(files.flatMap(({ path, uncertain }) => (uncertain ? path : [])));
    sayNotKept('Undo cannot take back:', notKept);
    if (canMerge) say(`To merge: ${commandLine('merge', agent.id)}`);
    else if (canUndo) say(`To undo: ${commandLine('undo', agent.id)}`);
    return EXIT.ok;
  });
}

const applying =
  (action: 'merge' | 'undo', done: string) =>
  (folder: string, id: string, { json, keepBoth }: Options): Promise<number> =>
    withApp({ attended: true }, async (app) => {
      const { agent } = findAgent(app.store, folder, id);
      finishDespiteSignal();
      const outcome = await (action === 'merge' ? app.merge(agent.id, undefined, { keepBoth }) : app.undo(agent.id));
      const { changed, conflicts } = outcome;
      if (json) printJson(outcome);
      else if (conflicts.length) {
        say(`Nothing was changed: ${plural(conflicts.length, 'conflict')}.`);
        printTable(conflicts.map(({ path, reason }) => [path, reason]));
        if (action === 'merge' && canKeepBoth(conflicts))
          say(`To keep both: ${commandLine('merge', agent.id, '--keep-both')}`);
      } else {
        say(`${done} the work of ${agentLabel(agent)}: ${plural(changed.length, 'file')} changed.`);
        if (changed.length) printTable(changed.map((path) => [path]));
        sayUncertain(outcome.uncertain, ` What was taken back is still in: ${commandLine('diff', agent.id)}`);
        sayNotKept('Not taken back:', outcome.notKept);
      }
      return conflicts.length ? EXIT.failed : EXIT.ok;
    });

export const merge = applying('merge', 'Merged');
export const undo = applying('undo', 'Undid');
