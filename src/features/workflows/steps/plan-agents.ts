// Turns a script's `agent()` calls into sub-agents, by the same rules as for `delegate`.

import type { WorkflowStep } from '../../../protocol/agent.ts';
import type { Definition } from '../../../protocol/definition.ts';
import { ROLE_NAMES } from '../../../protocol/definition.ts';
import { UserError } from '../../../protocol/errors.ts';
import { clip } from '../../../protocol/format.ts';
import { type ChildPlan, delegationIntent, findRole, type RunHandle, type Task } from '../../../runtime/index.ts';
import { trustsFile } from '../../../settings/trust.ts';
import { checkSchema } from '../../../tools/json-schema.ts';
import type { AgentOptions } from './options.ts';
import { withinRole } from './within-role.ts';

export interface AgentCall {
  prompt: string;
  options: AgentOptions;
  step: WorkflowStep;
  /** The note of its phase. */
  call: number;
}

export const labelOf = ({ prompt, options }: AgentCall): string => clip(options.label ?? prompt, 80);

export class AgentPlanner {
  #roles: Definition[] | undefined;
  readonly #checkedSchemas = new Set<string>();
  readonly #planners = new Map<string, Awaited<ReturnType<RunHandle['children']['planner']>>>();

  /** `isTrusted`: the models that the script names are the user's choice. */
  constructor(
    private readonly run: RunHandle,
    private isTrusted: boolean,
  ) {}

  /** A project's file is about to run as a part of the script, and must not borrow its trust. */
  include(source: string): void {
    const { services, folder } = this.run.chat;
    this.isTrusted &&= trustsFile(services.home, folder, source);
  }

  async plan(call: AgentCall): Promise<ChildPlan> {
    const { run } = this;
    const task = await this.#task(call);
    const origin = { call: call.call, historyEnd: call.call, replyEnded: Promise.resolve() };
    const kind = `${task.role} ${task.model}`;
    let plan = this.#planners.get(kind);
    if (!plan) {
      const { role: agent, description, prompt, model } = task;
      await run.tools.authorize(
        () => ({ intent: delegationIntent([task]) }),
        { agent, description, prompt, model },
        origin,
      );
      plan = await run.children.planner(this.#roles ?? [], [task.role]);
      this.#planners.set(kind, plan);
    }
    let planned: ChildPlan;
    try {
      planned = plan(task, { origin });
    } catch (error) {
      // Files for Claude Code name `sonnet` or `haiku`, which the user's provider may lack.
      if (!(error instanceof UserError) || !/^(haiku|sonnet|opus|fable|claude-[^/]+)$/.test(task.model ?? ''))
        throw error;
      planned = plan({ ...task, model: undefined }, { origin });
      run.warnOnce(`The model ${task.model} cannot be used here, so its agents run on ${planned.agent.model}.`);
    }
    planned.agent.step = call.step;
    return planned;
  }

  #checkOnce(schema: Record<string, unknown>): void {
    const text = JSON.stringify(schema);
    if (!this.#checkedSchemas.has(text)) checkSchema(schema);
    this.#checkedSchemas.add(text);
  }

  async #findRoles(): Promise<Definition[]> {
    const { chat, parent } = this.run;
    const { agents } = await chat.services.definitions(chat.folder);
    // A role that may not delegate gains no tool through the workflow that the user runs under it.
    const limit = parent?.tools.find('delegate') ? undefined : parent?.launch.role;
    return agents.map((written) => {
      const role = limit ? withinRole(written, limit) : written;
      // A script cannot answer a question.
      return { ...role, tools: role.tools.filter((tool) => tool !== 'ask') };
    });
  }

  async #task(call: AgentCall): Promise<Task> {
    const { agentType = 'general', model, effort, budget, schema, check, pool, isolation } = call.options;
    if (schema) this.#checkOnce(schema);
    this.#roles ??= await this.#findRoles();
    const wanted = agentType.toLowerCase();
    const isDefined = this.#roles.some(({ name }) => name.toLowerCase() === wanted);
    return {
      description: labelOf(call),
      prompt: call.prompt,
      role: findRole((!isDefined && ROLE_NAMES[wanted]) || agentType, this.#roles).name,
      model,
      isFromTrustedFile: this.isTrusted,
      thinking: effort,
      budget,
      options: { schema, check, pool, isolation: isolation && 'checkout' },
    };
  }
}
