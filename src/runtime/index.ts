// The runtime's one entry point. Nothing outside this folder imports any other file of it.

// The seam.

export { Failure, Refusal } from './seam/errors.ts';
export type { Engine, Feature, RunHooks, ScreenedCall, Screening, Survey, ToolHolder } from './seam/feature.ts';
export type { CallContext, ChatHandle, PlannedChildren, RunHandle, RuntimeTool } from './seam/handles.ts';
export type { Services, SurveyRequest } from './seam/services.ts';
export type { CommandAnswer, CommandPlace, CommandUse, Expansion, SlashCommand } from './seam/slash-commands.ts';
export type {
  ChildPlan,
  Feedback,
  OpenWrite,
  PlannedBatch,
  Result,
  Task,
  Verdict,
  Wait,
  Write,
} from './seam/values.ts';

// For the app, which wires the runtime together.

export { checkEngine, checkMessage, checkStands } from './host/commands.ts';
export { Host } from './host/host.ts';
export { BUILT_IN, forkedAgent, newAgent } from './launch/new-agent.ts';
export { listCommands } from './run/mail.ts';

// Text for a model, and requests rebuilt from the record.

export { readPrefix } from './chat/prefixes.ts';
export { summaryRequest } from './loop/window.ts';
export { Context } from './record/context.ts';
export { NUDGES, reasonGiven } from './record/prompts.ts';
export {
  escapeImpersonation,
  escapeTags,
  estimateTextTokens,
  excerpt,
  fromRuntime,
  listFiles,
  Renderer,
} from './record/render.ts';

// What features and engines build on.

export { childAccess } from './calls/access.ts';
export { OUTCOME_UNKNOWN } from './calls/once.ts';
export { toolSpec, withArgumentDescriptions } from './calls/tool-spec.ts';
export { requireFolder } from './chat/folder.ts';
export { delegateTool, delegationIntent } from './delegation/delegate.ts';
export { awaitChildren, delegateTasks } from './delegation/delegate-tasks.ts';
export { messageAgentTool } from './delegation/message-agent.ts';
export { findChild } from './delegation/roster.ts';
export { subAgentTools } from './delegation/sub-agent-tools.ts';
export { offeredEffort, roleModel } from './launch/choose-model.ts';
export { ownProvider, whyForbidden } from './launch/consent.ts';
export { describeRoles, findRole } from './launch/roles.ts';
export { compactNow } from './loop/compact-now.ts';
export { RunState } from './record/run-state.ts';
