// Starts the agent that stands for one run of a workflow.
import { type Agent, neverWrites, type WorkflowLaunch } from '../../protocol/agent.ts';
import { type Definition, WORK_TOOLS } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { NO_USAGE } from '../../protocol/model.ts';
import { WORKFLOW } from '../../protocol/workflows.ts';
import type { CallContext } from '../../runtime/index.ts';
import type { WorkflowFile } from './find.ts';

const ROLE: Definition = {
  name: WORKFLOW,
  description: '',
  prompt: '',
  source: 'built-in',
  scope: 'built-in',
  tools: [],
  only: [],
  deny: [],
  readOnly: false,
  delegable: true,
  thinking: 'inherit',
  omitsInstructions: true,
};

export interface Order extends WorkflowLaunch {
  name: string;
  /** Its first message: the command, or a script that has no file. */
  brief: string;
}

export const fromFile = ({ name, source, scope }: WorkflowFile): Pick<Order, 'name' | 'source' | 'origin'> => ({
  name,
  source,
  origin: scope === 'project' ? 'project' : 'user',
});

export const scriptAsMessage = (script: string): string => `\`\`\`\`js\n${script}\n\`\`\`\``;
export const scriptInMessage = (text: string): string | undefined => /^````js\n([\s\S]*)\n````$/.exec(text)?.[1];

/** When the call is taken up again, it finds the same agent. That one does not count toward `subagents.total`. */
export async function startWorkflow(context: CallContext, { name, brief, ...workflow }: Order): Promise<Agent> {
  const { run, call, signal, replyEnded } = context;
  const [known] = run.children.list(call);
  if (known) return known;
  if (run.agent.depth >= run.chat.settings().get('subagents.depth'))
    throw new UserError("The workflow's agents would be deeper than subagents.depth allows.");
  if (run.parent && !run.tools.find('delegate'))
    throw new UserError(`The role ${run.agent.role} may not start sub-agents, so it cannot run a workflow.`);
  // The script's own steps are held to the role of whoever starts it.
  const role = { ...ROLE, tools: WORK_TOOLS.filter((tool) => run.tools.find(tool)), only: run.launch.only };
  const plan = await run.children.planner([role], [WORKFLOW]);
  signal.throwIfAborted();
  const task = { description: clip(name, 80), prompt: brief, role: WORKFLOW, continuable: true };
  const { agent, launch, mail } = plan(task, { origin: context });
  // It acts for the chat, so a mode that the user widens reaches its later steps, as it would the chat's new sub-agents.
  // One that began read-only stays so: approving a plan, say, is no approval of a script from before it.
  const followsChat = !run.parent && !neverWrites(launch);
  const access = launch.access && followsChat ? { ...launch.access, mode: 'full' as const } : launch.access;
  const planned = {
    agent: { ...agent, engine: undefined, usage: NO_USAGE, phases: [] },
    // Each of its agents and commands has limits of its own.
    launch: { ...launch, access, engine: WORKFLOW, limits: undefined, workflow },
    mail,
  };
  return run.children.spawn(planned, { replyEnded }).agent;
}
