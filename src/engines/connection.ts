import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findInCatalogue } from '../models/catalogue.ts';
import { Endpoints } from '../models/endpoints.ts';
import { SavedKeys } from '../models/keys.ts';
import { cataloguePricing } from '../models/prices.ts';
import { computeCost } from '../models/usage.ts';
import { ENGINES, type EngineName } from '../protocol/engines.ts';
import { errorMessage, UserError } from '../protocol/errors.ts';
import type { Model, Usage } from '../protocol/model.ts';
import { Refusal, type RunHandle } from '../runtime/index.ts';
import { awakeNow } from '../time/awake.ts';
import { writeWhole } from '../tools/local/files.ts';
import { Importer } from './importer.ts';
import { checkCall, readsOwnOutput, sandboxPolicy, zonesFor } from './permission.ts';
import { Processes } from './processes.ts';
import type { Driver, DriverContext, Open, Request, Tokens } from './types.ts';

const DRIVERS: Record<EngineName, () => Promise<Open>> = {
  claude: async () => (await import('./claude/driver.ts')).openClaude,
  'claude-deepseek': async () => (await import('./claude/driver.ts')).openDeepSeek,
  codex: async () => (await import('./codex/driver.ts')).openCodex,
  copilot: async () => (await import('./copilot/driver.ts')).openCopilot,
  grok: async () => (await import('./acp/grok.ts')).openGrok,
  cursor: async () => (await import('./acp/cursor.ts')).openCursor,
  acp: async () => (await import('./acp/driver.ts')).openNamedAgent,
  'claude-cloud': async () => (await import('./cloud/driver.ts')).openCloud,
};

/** How long an engine gets to save its state and exit. */
const FAREWELL_MS = 2000;
/** How long a question may be ahead of the call that it is about. */
const CALL_LAG = { tries: 20, ms: 25 };

export interface Outside {
  env: NodeJS.ProcessEnv;
  require?: NodeJS.Require;
}

/** One run's link to its engine: the driver, its processes, and the importer that it feeds. */
export class Connection {
  readonly importer: Importer;
  driver: Driver | undefined;
  /** Why the engine can do no more. */
  fault: string | undefined;
  heardAt = awakeNow();
  /** How many of its calls are at the gate. */
  asking = 0;
  readonly #processes: Processes;

  constructor(
    private readonly run: RunHandle,
    private readonly name: EngineName,
    private readonly model: Model,
    private readonly outside: Outside,
  ) {
    this.#processes = new Processes(run, outside.env, (why) => this.fail(why));
    this.importer = new Importer(run, name, {
      stop: async (child) => this.driver?.stop(child),
      price: (tokens, id) => this.#price(tokens, id),
    });
  }

  fail(error: unknown): void {
    this.fault ??= errorMessage(error);
    this.run.notify();
  }

  async open(): Promise<void> {
    const open = await DRIVERS[this.name]();
    await this.#processes.enterWorkspace();
    if (this.importer.top.closed) return;
    this.driver = await open(this.#driverContext());
    this.heardAt = awakeNow();
    this.run.notify();
  }

  #driverContext(): DriverContext {
    const { run, outside, model } = this;
    const { chat, agent, launch } = run;
    const { home } = chat.services;
    const { entrance } = this.#processes;
    const settings = chat.settings();
    const stateFolder = join(home, 'engines', this.name);
    mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
    const endpoints = new Endpoints(outside.env, new SavedKeys(home));
    const charged = agent.engine?.charged ?? {};
    if (agent.engine) run.update({ engine: { ...agent.engine, charged } });
    const traceFile = outside.env.COPPICE_ENGINE_TRACE;
    const trace = (line: object): void => {
      if (traceFile) appendFileSync(traceFile, `${chat.store.masks.output(JSON.stringify(line))}\n`, { mode: 0o600 });
    };
    return {
      folder: entrance?.folder ?? run.workspace.root,
      wrapper: entrance?.argv ?? [],
      stateFolder,
      settings,
      trace,
      effort: agent.effort,
      session: agent.engine?.session,
      charged,
      model: model.id === 'default' ? undefined : model.id,
      instructions: launch.prefix
        ? chat.prefix(launch.prefix).system
        : [launch.role?.prompt, chat.instructions()].filter(Boolean).join('\n\n'),
      mode: run.access().mode,
      depth: launch.tools.includes('delegate') ? Math.max(0, settings.get('subagents.depth') - agent.depth) : 0,
      require: outside.require as NodeJS.Require,
      endpoint: (provider) => endpoints.get(provider, settings),
      keyedEndpoint(provider) {
        const { key, ...endpoint } = endpoints.get(provider, settings);
        if (key) return { ...endpoint, key };
        throw new UserError(`It needs a key for ${endpoint.preset.label}: set ${endpoint.preset.keyVariables.at(-1)}.`);
      },
      stateFile(name, text) {
        // Other runs may be reading it.
        writeWhole(join(stateFolder, name), Buffer.from(text));
        return join(stateFolder, name);
      },
      policy: () => sandboxPolicy(run, zonesFor(run, outside.env)),
      env: this.#processes.env,
      spawn: (command, args, env) => this.#processes.spawn(command, args, env),
      adopt: (child) => this.#processes.adopt(child),
      permit: (request) => this.#permit(request),
      fail: (error) => this.fail(error),
      heard: (message) => {
        this.heardAt = awakeNow();
        trace({ heard: message });
      },
      emit: (event) => {
        try {
          this.importer.take(event);
        } catch (error) {
          this.fail(error);
        }
        if (event.type !== 'delta') run.notify();
      },
    };
  }

  async #permit(request: Request): Promise<string | undefined> {
    const { importer } = this;
    const named = () => (request.agent ? importer.find(request.agent) : undefined);
    const known = () => (named()?.calls.has(request.id) ? named() : importer.findCaller(request.id));
    this.asking++;
    try {
      for (let tries = 0; !known() && tries < CALL_LAG.tries; tries++) await sleep(CALL_LAG.ms);
      const caller = known() ?? named() ?? importer.top;
      if (caller.closed || this.fault) return 'Not run: this agent has ended.';
      const inert = request.inert || readsOwnOutput(request, this.run.agent.engine?.session);
      await checkCall(caller, { ...request, inert }, zonesFor(this.run, this.outside.env)).finally(
        () => caller.closed || caller.run.acquireSlot(),
      );
      return undefined;
    } catch (error) {
      if (error instanceof Refusal) known()?.deny(request.id);
      return errorMessage(error);
    } finally {
      this.asking--;
      this.heardAt = awakeNow();
    }
  }

  #price(tokens: Tokens, id: string): Usage {
    // An engine with no provider of its own names one in the model, when it runs on the user's key.
    const provider = ENGINES[this.name].provider ?? this.model.id.split('/')[0] ?? '';
    const info = findInCatalogue(provider, id.replace(`${provider}/`, ''));
    return { ...tokens, modelCalls: 1, ...computeCost(tokens, cataloguePricing(info)) };
  }

  async close(): Promise<void> {
    const { driver, importer } = this;
    const farewell = async (): Promise<void> => {
      if (importer.busy || this.run.isEnding) await driver?.interrupt();
      await driver?.close();
      await this.#processes.exited();
    };
    const impatience = new AbortController();
    if (driver) await Promise.race([farewell(), sleep(FAREWELL_MS, undefined, impatience)]).catch(() => {});
    impatience.abort();
    await this.#processes.end();
  }
}
