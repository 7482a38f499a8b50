import * as z from 'zod/mini';
import { SAVE_WORKFLOW, WORKFLOW } from '../../protocol/workflows.ts';
import type { Feature, RuntimeTool, SlashCommand } from '../../runtime/index.ts';
import type { WorkflowCall } from './tool.ts';
import { describeUnfinished } from './unfinished.ts';

const text = z.optional(z.string());

/** Every request pays for this, so the rest is in the guide that a call without arguments returns. */
const tool: RuntimeTool<WorkflowCall> = {
  name: WORKFLOW,
  description: 'Run a saved or new script that drives many sub-agents. Call with no arguments for the guide and list.',
  input: z.object({ name: text, script: text, args: z.optional(z.unknown()), scriptPath: text, resume: text }),
  changes: false,
  waits: true,
  unshared: true,
  aliases: new Map([['resumeFromRunId', 'resume']]),
  describeArguments: () => ({ scriptPath: false, resume: false }),
  prepare: async (call, context) => (await import('./tool.ts')).prepareCall(call, context),
};

/** Every client's "Save as workflow" sends this. */
const saveCommand: SlashCommand = {
  name: SAVE_WORKFLOW,
  description: "Save this chat's last fan-out as a workflow in the project",
  hint: 'NAME [argument="text that it replaces" …]',
  source: 'built-in',
  answer: async (use) => (await import('./save/save.ts')).save(use),
};

/** Scripts that drive sub-agents. A run of one is itself an agent, on an engine that calls no model. */
export const workflows: Feature = {
  tools: ({ chat, role }) => (!role && chat.settings().get('subagents.depth') > 0 ? [tool as RuntimeTool] : undefined),

  commands: async (place) => [saveCommand, ...(await (await import('./commands.ts')).workflowCommands(place))],

  attach: (run) => run.state.openCommand && { beforeMessage: () => describeUnfinished(run) },

  engines: { [WORKFLOW]: { run: async (run) => (await import('./engine.ts')).runWorkflow(run) } },

  async survey(survey) {
    if (survey.brief) return undefined;
    const { findWorkflows, toSetupItem } = await import('./find.ts');
    return (await findWorkflows(survey)).filter(({ scope }) => scope !== 'built-in').map(toSetupItem);
  },
};
