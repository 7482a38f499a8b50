// Carries out a rewind: stops the agents, puts the files back, and has the runtime take the records back.
import { setTimeout as sleep } from 'node:timers/promises';
import { type History, openHistory, type TakeBackPreview } from '../../history/history.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Command } from '../../protocol/chat.ts';
import { compareMessage, modelsOf } from '../../protocol/compare.ts';
import { UserError } from '../../protocol/errors.ts';
import type { RetryRequest, RewindOptions, RewindOutcome, RewindRequest } from '../../protocol/rewind.ts';
import { checkEngine, checkMessage, requireFolder, type Services } from '../../runtime/index.ts';
import { OpenRewinds } from '../../store/open-rewinds.ts';
import type { Store } from '../../store/store.ts';
import { awakeNow } from '../../time/awake.ts';
import { withLock } from '../../tools/lock.ts';
import { type FileRecord, rewindFiles, rollBackCutRewind } from './files.ts';
import { noticesOf } from './notices.ts';
import { isWorking, NOTHING, type Plan, planRewind, planUndo } from './plan.ts';
import { findPoint, nameOf } from './point.ts';

/** For agents and their commands to end, by force if need be. */
const STOP_MS = 30_000;
const POLL_MS = 10;

export interface Parts {
  services: Services;
  store: Store;
  /** Stores a command that is no message before it first awaits. */
  command(chatId: string, command: Command): Promise<void>;
}

export function rewind(parts: Parts, agentId: string, request: RewindRequest): Promise<RewindOutcome> {
  return exclusively(parts, agentId, async (history, chatId) => {
    if (!request.dryRun) await rollBackCutRewind(parts.store, history, chatId);
    return applyPlan(parts, history, () => planRewind(parts.store, history, agentId, request), request);
  });
}

export function undoRewind(
  parts: Parts,
  id: string,
  options: Pick<RewindOptions, 'dryRun'> = {},
): Promise<RewindOutcome> {
  return exclusively(parts, id, async (history, chatId) => {
    const cut = new OpenRewinds(parts.store.db).get(chatId);
    if (!cut) return applyPlan(parts, history, () => planUndo(parts.store, history, chatId), options);
    // The latest rewind is one that a kill cut short, and to roll that back is to undo it.
    const { files } = await history.preview(history.reversal(cut.number));
    if (!options.dryRun) await rollBackCutRewind(parts.store, history, chatId);
    const nothing = { conflicts: [], warnings: [], stops: [], abandoned: NOTHING };
    return { agent: cut.agentId, done: !options.dryRun, undo: true, only: 'files', files, ...nothing };
  });
}

async function exclusively(
  { services, store }: Parts,
  agentId: string,
  act: (history: History, chatId: string) => Promise<RewindOutcome>,
): Promise<RewindOutcome> {
  const { chatId } = store.agents.require(agentId);
  return withLock(`rewind ${chatId}`, () => act(openHistory(services, store, chatId), chatId));
}

/** Rewinds and goes on. All that could refuse to go on is checked first, so that a refusal changes nothing. */
export async function retry(parts: Parts, agentId: string, request: RetryRequest): Promise<RewindOutcome> {
  const { services, store, command } = parts;
  const { model, compare, keepFiles, text: given, ...point } = request;
  const agent = store.agents.require(agentId);
  const chat = store.chats.require(agent.chatId);
  const { message } = findPoint(store, agent, point);
  const words = message ? (given ?? message.typed ?? message.text) : given?.trim() ? given : undefined;
  const text = compare ? compareMessage(compare, words) : words;
  // A command's own attachments come again when it is expanded.
  const attachments = message?.typed ? undefined : message?.attachments?.map(({ id }) => id);
  if (text !== undefined) checkMessage(text, attachments);
  requireFolder(chat);
  const settings = services.settings(chat.folder, chat.settings);
  const resolved = services.models.resolve(model ?? agent.model, settings, agent.model.split('/')[0]);
  if (model) checkEngine(agent, resolved);
  for (const name of compare ? modelsOf(compare) : []) services.models.resolve(name, settings, resolved.provider);

  const outcome = await rewind(parts, agent.id, { ...point, only: keepFiles ? 'conversation' : undefined });
  if (!outcome.done) return outcome;
  const next = { agent: agent.id, model: model && resolved.ref };
  await command(
    chat.id,
    text === undefined ? { type: 'resume', ...next } : { type: 'message', text, attachments, ...next },
  );
  return outcome;
}

async function applyPlan(
  parts: Parts,
  history: History,
  makePlan: () => Promise<Plan>,
  { dryRun }: RewindOptions,
): Promise<RewindOutcome> {
  const { store } = parts;
  let plan = await makePlan();
  let preview = await history.preview(plan.work);
  const working = plan.subtree.filter(isWorking);
  // Nobody is stopped for a rewind that cannot be made.
  if (dryRun || preview.conflicts.length > 0) return toOutcome(plan, preview, working, false);

  const jobs = abandonedJobs(store, plan);
  await stop(parts, plan.agent, jobs);
  if (working.length + jobs.length > 0) {
    plan = await makePlan();
    preview = await history.preview(plan.work);
  }
  // The command is stored in the transaction that settles the files, so a kill cannot part the two.
  let recorded: Promise<void> | undefined;
  const { conflicts } = await rewindFiles(store, history, plan, (files) => {
    recorded = record(parts, plan, files);
    recorded.catch(() => {}); // It is awaited below.
  });
  await recorded;
  return toOutcome(plan, { ...preview, conflicts }, working, conflicts.length === 0);
}

/** The background commands that the abandoned part started, and that still run. */
function abandonedJobs(store: Store, { agent, cuts, subtree, since }: Plan): number[] {
  if (cuts.length === 0 || !store.chats.get(agent.chatId)?.holder) return [];
  const ids = new Set(subtree.map(({ id }) => id));
  const jobs = store.processes.jobs(agent.chatId);
  return jobs.filter((job) => !job.endedAt && job.startedAt >= since && ids.has(job.agentId)).map(({ id }) => id);
}

/** This also shows that the chat's holder answers. That may be another process, so only the store tells of the end. */
async function stop({ store, command }: Parts, agent: Agent, jobs: number[]): Promise<void> {
  await command(agent.chatId, { type: 'stop', agent: agent.id });
  // One that has ended meanwhile is refused.
  await Promise.allSettled(jobs.map((job) => command(agent.chatId, { type: 'end_job', job })));
  const isBusy = (): boolean =>
    isWorking(store.agents.require(agent.id)) ||
    store.processes.jobs(agent.chatId).some(({ id, endedAt }) => !endedAt && jobs.includes(id));
  for (const deadline = awakeNow() + STOP_MS; isBusy(); await sleep(POLL_MS)) {
    if (awakeNow() > deadline)
      throw new UserError(`${nameOf(agent)} did not stop, so nothing was rewound.`, 'conflict');
  }
}

async function record({ store, command }: Parts, plan: Plan, written: FileRecord): Promise<void> {
  const { agent } = plan;
  const send = (part: Plan): Promise<void> => {
    const notices = noticesOf(store, part, written.files);
    const action = { ...part.action, ...written };
    return command(agent.chatId, { type: 'rewind', agent: agent.id, action, cuts: part.cuts, notices });
  };
  try {
    await send(plan);
  } catch (error) {
    // The agent was woken meanwhile. Its files have gone back all the same, which it must hear, and an undo must find.
    if (!(error instanceof UserError) || written.files.length === 0) throw error;
    await send({ ...plan, action: { ...plan.action, only: 'files' }, cuts: [] });
    throw new UserError(`Only the files were rewound. ${error.message}`, error.code);
  }
}

function toOutcome(
  plan: Plan,
  { files, conflicts, notKept }: TakeBackPreview,
  working: Agent[],
  done: boolean,
): RewindOutcome {
  const { agent, action, abandoned, message, isBeforeFork } = plan;
  const { turn, step, only, undoes } = action;
  const warnings = notKept.map(({ path, reason }) => `Not taken back: ${path}: ${reason}`);
  if (isBeforeFork && only !== 'conversation')
    warnings.push('Files that were changed before the fork stay as they are. Rewind the original chat for those.');
  const stops = working.map(({ nickname }) => nickname);
  const asked = { agent: agent.id, undo: Boolean(undoes), turn, step, only, message: message?.typed ?? message?.text };
  return { ...asked, done, files, conflicts, warnings, abandoned, stops };
}
