import type { Intent } from '../../protocol/access.ts';
import { UserError } from '../../protocol/errors.ts';
import { objectionToMasks } from '../../tools/secrets/masks.ts';
import type { RunHooks } from '../seam/feature.ts';
import type {
  CallBatch,
  CallContext,
  CallOrigin,
  Judged,
  RunHandle,
  RuntimeTool,
  ToolsHandle,
} from '../seam/handles.ts';
import type { OpenWrite, Result, Write } from '../seam/values.ts';
import { parseArguments } from './arguments.ts';
import { Batch } from './batch.ts';
import { fileLedger } from './file-ledger.ts';
import { authorize } from './gate.ts';
import { offeredTools, type ToolSources } from './tool-sources.ts';

const NO_CALL: CallOrigin = { call: 0, historyEnd: 0, replyEnded: Promise.resolve() };

/** A parent hands on the paths of what it has loaded, so its sub-agents may read them too. */
const readableFolders = ({ state, parent }: RunHandle): string[] => [
  ...(parent ? readableFolders(parent) : []),
  ...state.loaded.folders,
];

/** The tools that one run holds, and the way from a call to its result. Engines and features reach it as `run.tools`. */
export class Toolbox implements ToolsHandle {
  /** A list for each feature that gives the run any. */
  #fromFeatures: RuntimeTool[][] = [];
  /** The calls that may be changing files now. */
  readonly #writes = new Map<number, OpenWrite>();

  constructor(
    private readonly owner: RunHandle,
    private readonly sources: ToolSources,
    private readonly hooks: RunHooks[],
  ) {}

  /** An abort ends the wait for a slow source, whose tools then join when they come. */
  async load(): Promise<void> {
    const { owner: run } = this;
    const role = run.parent ? { tools: run.launch.tools } : run.launch.role;
    const given = this.sources.fromFeatures({ chat: run.chat, run, role, deny: run.access().deny });
    const lists = given.map((tools) => (Array.isArray(tools) ? tools : []));
    this.#fromFeatures = lists;
    if (given.every(Array.isArray)) return;
    const loading = given.map(async (tools, index) => {
      lists[index] = await tools;
    });
    await run.raceWithAbort(Promise.all(loading));
  }

  find(name: string): RuntimeTool | undefined {
    const { parent, launch } = this.owner;
    const fixed = this.sources.fixed.get(name);
    if (fixed) return !(parent || launch.role) || launch.tools.includes(name) ? fixed : undefined;
    return this.#fromFeatures.flat().find((tool) => tool.name === name);
  }

  /** What a chat's own agent is offered in this turn. */
  offered(): RuntimeTool[] {
    const { chat, launch } = this.owner;
    const all = [...this.sources.byName(this.#fromFeatures.flat()).values()];
    const usable = all.filter(({ name }) => (name !== 'ask' || chat.attended) && (!launch.role || this.find(name)));
    return offeredTools(usable, chat.settings().get('subagents.depth') > 0);
  }

  batch(): CallBatch {
    return new Batch(this.owner, this.hooks, (name) => this.find(name));
  }

  context({ call, historyEnd, replyEnded } = NO_CALL): CallContext {
    const { owner: run } = this;
    const { chat, agent } = run;
    const access = run.access();
    return {
      run,
      call,
      historyEnd,
      replyEnded,
      signal: run.signal,
      workspace: run.workspace,
      redactor: chat.redactor,
      scratch: chat.scratchFolder(agent.id),
      mode: access.mode,
      rules: access,
      readable: readableFolders(run),
      settings: chat.settings(),
      files: fileLedger(run, call),
      readOnly: () => this.#writes.get(call)?.readOnly,
      track: (process) => {
        chat.processes.track(agent.id, process);
        if (!process.log) return;
        this.#writes.get(call)?.detach(process.exited);
        this.#writes.delete(call);
      },
      keepsProcesses: !run.parent && chat.keepsProcesses,
      hostGate: this.hooks.find((each) => each.hostGate)?.hostGate,
    };
  }

  authorize<Prepared extends Judged>(
    prepare: (context: CallContext) => Prepared | Promise<Prepared>,
    input: unknown,
    origin: CallOrigin,
  ): Promise<Prepared> {
    return authorize({ run: this.owner, hooks: this.hooks, origin, input, prepare });
  }

  beginWrite(write: Write): Promise<OpenWrite | undefined> | undefined {
    return this.hooks.find((each) => each.beforeWrite)?.beforeWrite?.(write);
  }

  /** Does the work of a call so that what it changes goes on record. */
  async #followingWrites(
    tool: RuntimeTool,
    intent: Intent,
    call: number,
    work: () => Promise<Result>,
  ): Promise<Result> {
    const via = tool.namesChange || tool.keepsEdits ? 'tool' : 'command';
    const write = await this.beginWrite({ via, call, intent, command: intent.subject });
    if (write) this.#writes.set(call, write);
    try {
      return await work();
    } finally {
      if (this.#writes.delete(call)) await write?.end();
    }
  }

  /** A call with side effects is marked as begun first, so that a crash never repeats it. */
  async run<Input>(tool: RuntimeTool<Input>, input: Input, origin: CallOrigin): Promise<Result> {
    const { owner: run } = this;
    const { signal } = run;
    if (tool.changes) await run.raceWithAbort(run.sideEffectsAllowed);
    signal.throwIfAborted();
    const { redactor } = run.chat;
    const folders = [...new Set([run.workspace.root, run.chat.workspace.root])];
    // File tools put secrets back in place of their masks, and a tool that waits only passes words on.
    const writesBlindly = tool.changes && !tool.namesChange && !tool.waits && !tool.passesWords;
    const prepare = (given: Input, context: CallContext) => {
      const objection = writesBlindly && objectionToMasks(given);
      if (objection) throw new UserError(objection);
      return tool.prepare(given, context);
    };
    const prepared = await authorize({
      run,
      hooks: this.hooks,
      origin,
      input,
      prepare: (context) => prepare(input, context),
      prepareWith: (other, context) => prepare(parseArguments(tool, JSON.stringify(other)).input as Input, context),
    });
    const readOnly = prepared.intent.effect === 'read';
    const start = async (): Promise<Result> => {
      // A stop may have come during the snapshot before it.
      signal.throwIfAborted();
      if (tool.changes) {
        run.append({ kind: 'start', call: origin.call, ...(readOnly && { readOnly }) });
        await run.committed();
      }
      if (!writesBlindly || readOnly) return prepared.execute();
      // It may write a file of secrets and print them in one go.
      return prepared.execute().finally(() => redactor.rescan(run.workspace.root));
    };
    const execute = async (): Promise<Result> => {
      if (!tool.waits) await run.raceWithAbort(Promise.all(folders.map((folder) => redactor.scan(folder))));
      signal.throwIfAborted();
      const mayWrite = !readOnly && (writesBlindly || tool.namesChange);
      return mayWrite ? this.#followingWrites(tool, prepared.intent, origin.call, start) : start();
    };
    return tool.waits ? execute() : run.working(execute);
  }
}
