import { agentChats } from '../features/agent-chats/index.ts';
import { attachments } from '../features/attachments/index.ts';
import type { Chats } from '../features/chats.ts';
import { checkouts } from '../features/checkouts/index.ts';
import { collisions } from '../features/collisions/index.ts';
import { commands } from '../features/commands/index.ts';
import { compact } from '../features/compact/index.ts';
import { compare } from '../features/compare/index.ts';
import { csvJobs } from '../features/csv/index.ts';
import { history } from '../features/history/index.ts';
import { hooks } from '../features/hooks/index.ts';
import { instructions } from '../features/instructions/index.ts';
import { investigation } from '../features/investigation/index.ts';
import { mcp } from '../features/mcp/index.ts';
import { memory } from '../features/memory/index.ts';
import { modes } from '../features/modes/index.ts';
import { network } from '../features/network/index.ts';
import { permissionRules } from '../features/permission-rules/index.ts';
import { plugins } from '../features/plugins/index.ts';
import type { Pools } from '../features/pools/index.ts';
import { printedCalls } from '../features/printed-calls/index.ts';
import { resultCheck } from '../features/result-check/index.ts';
import { resultSchema } from '../features/result-schema/index.ts';
import { review } from '../features/review/index.ts';
import { rewind } from '../features/rewind/index.ts';
import { saveWorkflow } from '../features/save-workflow/index.ts';
import { setup } from '../features/setup/index.ts';
import { situation } from '../features/situation/index.ts';
import { skills } from '../features/skills/index.ts';
import { trust } from '../features/trust/index.ts';
import { workflows } from '../features/workflows/index.ts';
import type { Feature } from '../runtime/index.ts';

/** Every feature, in the order in which the runtime asks them. `chats` is the app, for those that start chats. */
export const createFeatures = (pools: Pools, chats: () => Chats): Feature[] => [
  trust,
  plugins,
  setup,
  instructions,
  rewind,
  permissionRules,
  pools,
  checkouts,
  history,
  situation,
  collisions,
  network,
  printedCalls,
  resultSchema,
  resultCheck,
  investigation,
  csvJobs(pools),
  agentChats(chats),
  skills,
  commands,
  compare,
  compact,
  saveWorkflow,
  workflows,
  review,
  attachments,
  memory,
  mcp,
  modes,
  hooks,
];
