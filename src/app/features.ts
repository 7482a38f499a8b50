import { agentChats } from '../features/agent-chats/index.ts';
import { attachments } from '../features/attachments/index.ts';
import { bisect } from '../features/bisect/index.ts';
import { blame } from '../features/blame/index.ts';
import { changes } from '../features/changes/index.ts';
import { checkouts } from '../features/checkouts/index.ts';
import { collisions } from '../features/collisions/index.ts';
import { compact } from '../features/compact/index.ts';
import { compare } from '../features/compare/index.ts';
import { costEstimate } from '../features/cost-estimate/index.ts';
import { csvJobs } from '../features/csv/index.ts';
import { fallbackModels } from '../features/fallback-models/index.ts';
import { fundsConsent } from '../features/funds-consent/index.ts';
import { hooks } from '../features/hooks/index.ts';
import { instructions } from '../features/instructions/index.ts';
import { investigation } from '../features/investigation/index.ts';
import { mcp } from '../features/mcp/index.ts';
import { memory } from '../features/memory/index.ts';
import { modes } from '../features/modes/index.ts';
import { network } from '../features/network/index.ts';
import { permissionRules } from '../features/permission-rules/index.ts';
import { pools } from '../features/pools/index.ts';
import { printedCalls } from '../features/printed-calls/index.ts';
import { resultCheck } from '../features/result-check/index.ts';
import { resultSchema } from '../features/result-schema/index.ts';
import { review } from '../features/review/index.ts';
import { rewind } from '../features/rewind/index.ts';
import { routines } from '../features/routines/index.ts';
import { setup } from '../features/setup/index.ts';
import { ship } from '../features/ship/index.ts';
import { situation } from '../features/situation/index.ts';
import { skills } from '../features/skills/index.ts';
import { trust } from '../features/trust/index.ts';
import { workflows } from '../features/workflows/index.ts';
import type { App, AppFeature } from './types.ts';

/** Every feature, in the order in which the runtime asks them. `app` can be called once the app is made. */
export const createFeatures = (app: () => App): AppFeature[] => [
  trust,
  setup,
  instructions,
  rewind,
  permissionRules,
  pools(app),
  checkouts,
  changes,
  situation,
  collisions,
  network,
  costEstimate,
  fundsConsent,
  fallbackModels,
  printedCalls,
  resultSchema,
  resultCheck,
  investigation,
  csvJobs(app),
  agentChats(app),
  ...skills,
  compare,
  compact,
  workflows,
  review,
  bisect,
  blame,
  routines,
  ship,
  attachments,
  memory,
  mcp,
  modes,
  hooks,
];
