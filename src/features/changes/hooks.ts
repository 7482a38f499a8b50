import { join } from 'node:path';
import type { Intent } from '../../protocol/access.ts';
import { neverWrites } from '../../protocol/agent.ts';
import type { OpenWrite, RunHandle, RunHooks, Verdict, Write } from '../../runtime/index.ts';
import { isLargeIndex } from '../../tools/checkout/index-file.ts';
import { findGitFolders } from '../../tools/local/git-folders.ts';
import type { Writes } from './writes.ts';

/** Whether it brings a large repository's folder into use, and may well run a command there. */
function needsHeadStart(run: RunHandle): boolean {
  const { chat, parent, workspace } = run;
  if (parent?.workspace.root === workspace.root || run.access().mode === 'read-only') return false;
  const folders = findGitFolders(workspace.root, chat.services.env.HOME ?? '');
  return folders !== undefined && isLargeIndex(join(folders.own, 'index'));
}

/** Follows what one run's programs write, and tells its model what the user has changed. Every run has one. */
export class ChangeHooks implements RunHooks {
  #writes: Promise<Writes> | undefined;
  #toldUpTo: number | undefined;

  constructor(private readonly run: RunHandle) {}

  async start(): Promise<undefined> {
    if (needsHeadStart(this.run)) (await this.#load()).prepare();
  }

  /** Another vendor's engine takes no steps that could be preceded. */
  beforeMessage(): Promise<string | undefined> | undefined {
    return this.#userChanges();
  }

  beforeStep(): Promise<void> | undefined {
    return this.#userChanges()?.then((text) => {
      if (text) this.run.append({ kind: 'message', from: 'runtime', text });
    });
  }

  beforeCall(intent: Intent): ReturnType<Writes['objection']> | undefined {
    const mayWrite = intent.tool === 'bash' && intent.effect !== 'read';
    return mayWrite ? this.#load().then((writes) => writes.objection(intent)) : undefined;
  }

  beforeWrite(write: Write): Promise<OpenWrite | undefined> | undefined {
    if (write.via !== 'tool') return this.#load().then((writes) => writes.begin(write));
    // A tool keeps its own edit. What a command did to the file before must be on record before that.
    const { chat, workspace } = this.run;
    const hasRunningCommands = chat.store.spans.inFolder(workspace.root).some((span) => !span.background);
    return hasRunningCommands ? this.#load().then((writes) => writes.catchUp().then(() => undefined)) : undefined;
  }

  async end(reached: Verdict): Promise<Verdict> {
    const { run } = this;
    const { chat } = run;
    const hasRunCommands = run.state.facts.commands > 0;
    const verdict = hasRunCommands
      ? { ...reached, facts: { ...reached.facts, commandsFollowed: true as const } }
      : reached;
    await (await this.#writes)?.finish();
    // Commands from before a resume may have written too.
    if (chat.isHalted || !(this.#writes || (hasRunCommands && !neverWrites(run.launch)))) return verdict;
    if (chat.store.spans.inChat(chat.id).some(({ isOrphan }) => isOrphan)) await (await this.#load()).catchUp();
    return (await import('./facts.ts')).withChangedFiles(run, verdict);
  }

  #load(): Promise<Writes> {
    this.#writes ??= import('./writes.ts').then(({ Writes }) => new Writes(this.run));
    return this.#writes;
  }

  /** Describes, once, each undo and merge that the user has made since the model's last request. */
  #userChanges(): Promise<string | undefined> | undefined {
    const { run } = this;
    const { lastStep } = run.state;
    const since = this.#toldUpTo ?? lastStep?.sent?.upTo ?? lastStep?.id;
    const edits = since === undefined ? [] : run.chat.store.files.byUserSince(run.chat.id, since);
    if (edits.length === 0) return undefined;
    this.#toldUpTo = edits.at(-1)?.id;
    return import('./user-changes.ts').then(({ describeUserChanges }) => describeUserChanges(run, edits));
  }
}
