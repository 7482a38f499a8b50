import { rmdir } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FileViews } from '../../history/views.ts';
import { UserError } from '../../protocol/errors.ts';
import { clipStart } from '../../protocol/format.ts';
import { type Destination, isListed } from '../../protocol/hosts.ts';
import type { Settings } from '../../protocol/settings.ts';
import type { Services } from '../../runtime/index.ts';
import type { Files } from '../../store/files.ts';
import { mapPaced } from '../../time/pace.ts';
import { applyAll, type Write } from '../../tools/checkout/apply.ts';
import type { Checkout } from '../../tools/checkout/index.ts';
import { blockerOf, loadVersion } from '../../tools/checkout/versions.ts';
import { within } from '../../tools/local/paths.ts';
import { pathRules } from '../../tools/path-rules.ts';
import { planCommand } from '../../tools/shell/plan.ts';
import type { Workspace } from '../../tools/workspace.ts';
import type { FileState, Side } from './timeline.ts';

const OUTPUT_CHARS = 4000;

interface Parts {
  services: Services;
  views: FileViews;
  settings: Settings;
  files: Files;
  checkout: Checkout;
  workspace: Workspace;
  /** The top of the folder or checkout in which the edits were made. */
  source: string;
  scratch: string;
  signal: AbortSignal;
}

/** A private checkout that is put into past states, for a command to run in. */
export class TestBed {
  #lastWritten = Date.now();

  constructor(private readonly parts: Parts) {}

  async restore(state: FileState): Promise<void> {
    const { services, signal } = this.parts;
    // Python's caches, among others, tell versions of a file apart by their size and their time in whole seconds.
    const nextSecond = Math.ceil(this.#lastWritten / 1000) * 1000 + 20;
    await sleep(Math.max(0, nextSecond - Date.now()), undefined, { signal });
    const writes = await mapPaced([...state.values()], (version) => this.#planWrite(version));
    const { conflicts } = await applyAll(services, writes, [], { keep() {}, beforeWrites() {} });
    this.#lastWritten = Date.now();
    const [first] = conflicts;
    if (first) throw new UserError(`The files of a step could not be put back: ${first.path}: ${first.reason}.`);
    for (const { path, after } of writes) if (!after) await this.#removeIfEmpty(dirname(path));
  }

  /** A folder that a later step made must not be there either. To Python, even an empty one is a package. */
  async #removeIfEmpty(folder: string): Promise<void> {
    if (within(folder, this.parts.checkout.root) || blockerOf(folder)) return;
    await rmdir(folder).then(
      () => this.#removeIfEmpty(dirname(folder)),
      () => {},
    );
  }

  async #planWrite({ edit, side, kind }: Side): Promise<Write> {
    const { files, checkout, source } = this.parts;
    const path = join(checkout.top, relative(source, edit.path));
    const before = await loadVersion(path);
    const content = await files.content(edit[side]);
    return {
      path,
      before,
      after: content && { content, kind: kind ?? before?.kind ?? 'file', mode: edit.modes?.[side] },
    };
  }

  /** The user typed the command, but it runs an agent's code, so it gets the sandbox that the agent would. */
  async run(command: string, seconds: number): Promise<{ passed: boolean; output: string }> {
    const { views, settings, workspace, scratch, signal } = this.parts;
    const mode = settings.get('permissions') === 'full' ? 'full' : 'workspace';
    const { confinement } = await planCommand(command, 'write', { mode, settings, workspace });
    const hosts = settings.get('sandbox.hosts');
    const megabytes = settings.get('sandbox.megabytes');
    const judge = async (destination: Destination) =>
      isListed(hosts, destination) ? undefined : { why: 'it is not in sandbox.hosts' };
    const request = { command, confinement, hosts, seconds, megabytes, background: false };
    const running = await workspace.start(request, pathRules({ scratch, settings }), judge);
    const end = (): Promise<void> => running.end();
    signal.addEventListener('abort', end);
    if (signal.aborted) await end();
    const { exit, timedOut, output } = await running.result.finally(() => signal.removeEventListener('abort', end));
    signal.throwIfAborted();
    const printed = clipStart(views.output(output, command).trimEnd(), OUTPUT_CHARS);
    return { passed: exit === 0, output: timedOut ? `${printed}\n[Ended after ${seconds} s.]`.trim() : printed };
  }
}
