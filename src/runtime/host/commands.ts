import { MODE_NAMES, narrowest, type PermissionMode } from '../../protocol/access.ts';
import { type Agent, takesMessages } from '../../protocol/agent.ts';
import { type Command, NEW_TURN } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Model } from '../../protocol/model.ts';
import type { Attachment } from '../../protocol/record.ts';
import type { Overrides } from '../../protocol/settings.ts';
import { requireFolder } from '../chat/folder.ts';
import type { Session } from '../chat/session.ts';
import { offeredEffort, subAgentEffort } from '../launch/choose-model.ts';
import { providersNamed } from '../launch/consent.ts';
import type { Supervisor } from '../supervisor/supervisor.ts';

type Of<Type extends Command['type']> = Extract<Command, { type: Type }>;

const MESSAGE_LIMIT = 10_000_000;

const HANDLERS: { [Type in Command['type']]?: (supervisor: Supervisor, command: Of<Type>) => void } = {
  message,
  withdraw,
  resume,
  configure,
  interrupt: ({ session, runs }, { agent }) => runs.get(find(session, agent).id)?.abortReply('interrupt'),
  stop: (supervisor, { agent }) => supervisor.stop(find(supervisor.session, agent).id, 'user'),
  kill(supervisor) {
    supervisor.stop(supervisor.session.id, 'user');
    supervisor.session.processes.endAll();
  },
  end_job: ({ session }, { job }) => session.processes.endJob(job),
  answer({ session }, { approval, answer }) {
    checkLength((answer.reply ?? '') + (answer.reason ?? ''));
    session.approvals.answer(approval, answer);
  },
};

/** These can start work, which needs the user's settings. Nothing may stand in the way of the others. */
const STARTS: Command['type'][] = ['message', 'resume', 'configure', 'answer'];

/** Carries out a user's command, at once. It changes nothing if it throws a UserError. */
export function executeCommand(supervisor: Supervisor, command: Command): void {
  const { session } = supervisor;
  const { type } = command;
  if (STARTS.includes(type)) session.checkSettings();
  const own = HANDLERS[type];
  const [added] = own ? [] : session.features.flatMap(({ userCommands }) => userCommands?.[type] ?? []);
  if (own) own(supervisor, command as never);
  else if (added) added(session, command as never);
  else throw new UserError(`There is no command "${type}".`);
}

function find(session: Session, id: string): Agent {
  const agent = session.agent(id);
  if (!agent) throw new UserError(`This chat has no agent ${id}.`, 'not_found');
  return agent;
}

export function checkStands({ abandoned, nickname }: Agent): void {
  if (abandoned) throw new UserError(`${nickname} was abandoned by a rewind. Undo that first.`, 'conflict');
}

export function checkMessage(text: string, attachments: string[] = []): void {
  if (!text.trim() && attachments.length === 0) throw new UserError('The message is empty.');
  checkLength(text);
}

function checkLength(text: string): void {
  if (text.length > MESSAGE_LIMIT) throw new UserError('The message is over the limit of 10 million characters.');
}

/** Waking a stored tree where it cannot work would end every agent in it as failed. */
function checkCanRun(session: Session, newModel?: string): void {
  if (session.runs.size > 0) return;
  requireFolder(session);
  session.services.models.resolve(newModel ?? find(session, session.id).model, session.settings());
}

function message(supervisor: Supervisor, command: Of<'message'>): void {
  const { session } = supervisor;
  const { agent: id, text, attachments: ids, from = 'user', unattended } = command;
  const agent = find(session, id);
  checkMessage(text, ids);
  checkStands(agent);
  if (!takesMessages(agent)) {
    const over = agent.state === 'not_started' ? 'never started' : 'was a one-shot task, and has completed';
    const why = agent.engine?.native ? 'belongs to an outside engine' : over;
    throw new UserError(`Not delivered: ${agent.nickname} ${why}. Message its parent instead.`, 'conflict');
  }
  checkCanRun(session, agent.parentId ? undefined : command.model);
  const attachments = ids?.length ? ids.map((each) => claimAttachment(session, each)) : undefined;
  if (command.model) moveToModel(supervisor, agent, command.model);
  const startsTurn = !agent.parentId || session.runs.size === 0;
  const named = startsTurn && from === 'user' ? providersNamed(session, text) : [];
  const byAgent = from === 'parent' || undefined;
  if (startsTurn) session.saveTurn({ ...NEW_TURN, startedAt: Date.now(), named, unattended, byAgent });
  session.post(agent.id, { from, text, attachments });
  if (from === 'user') session.approvals.answerByMessage(agent.id);
  supervisor.wake(agent.id);
}

function withdraw(supervisor: Supervisor, { agent: id, message: mailId }: Of<'withdraw'>): void {
  const { session, runs } = supervisor;
  const { records } = session.store;
  const agent = find(session, id);
  if (!records.letters(agent.id).some((mail) => mail.id === mailId && mail.from === 'user')) {
    throw new UserError('That message is no longer queued: it has been read or taken back.', 'conflict');
  }
  const run = runs.get(agent.id);
  if (run) run.inbox.take((mail) => mail.id === mailId);
  else records.withdrawMail(mailId);
  // A run that only this message had started has nothing left to do.
  const hasNotBegun = run && (!run.state.last || run.state.last.kind === 'ending');
  if (hasNotBegun && run.inbox.isEmpty && run.children.live.size === 0) supervisor.stop(agent.id, 'user');
}

function claimAttachment(session: Session, id: string): Attachment {
  const upload = session.store.files.attachment(id);
  if (!upload) throw new UserError(`There is no attachment ${id}. Upload it again.`, 'not_found');
  session.store.files.claim(id, session.id);
  const { content: _, ...attachment } = upload;
  return attachment;
}

function resume(supervisor: Supervisor, { agent: id, model }: Of<'resume'>): void {
  const { session } = supervisor;
  const agent = find(session, id);
  checkStands(agent);
  if (agent.state === 'completed' || agent.state === 'not_started') {
    throw new UserError(`There is nothing to resume: it is ${agent.state.replace('_', ' ')}.`, 'conflict');
  }
  if (agent.engine?.native) throw new UserError('Only its own engine can resume it. Message its parent.', 'conflict');
  checkCanRun(session, agent.parentId ? undefined : model);
  if (model) moveToModel(supervisor, agent, model);
  // A user who resumes after the budget ran out means to go on; the question is put again.
  if (agent.reason === 'budget') session.saveTurn({ startedAt: Date.now() });
  supervisor.wake(agent.id, true);
}

/** A chat's model is one of its settings. */
function moveToModel(supervisor: Supervisor, agent: Agent, model: string): void {
  if (agent.parentId) switchModel(supervisor.session, agent, model);
  else configure(supervisor, { type: 'configure', set: { model } });
}

function configure({ session }: Supervisor, { set = {}, unset = [], automaticModel }: Of<'configure'>): void {
  const kept = Object.entries(session.info.settings).filter(([key]) => !unset.includes(key));
  const overrides: Overrides = { ...Object.fromEntries(kept), ...set };
  const settings = session.services.settings(session.folder, overrides);
  const touched = [...Object.keys(set), ...unset];
  const root = find(session, session.id);
  const switches = touched.includes('model') || touched.includes('thinking');
  const name = (touched.includes('model') && (settings.get('model') ?? automaticModel)) || root.model;
  if (switches) checkEngine(root, session.services.models.resolve(name, settings)); // Refuses a wrong one before anything is saved.
  const modeBefore = session.settings().get('permissions');
  session.saveSettings(overrides);
  if (switches) switchModel(session, root, name);
  noteWiderMode(session, modeBefore);
}

/** A wider mode does not reach the sub-agents that are at work, and a user who sees them ask must know why. */
function noteWiderMode(session: Session, before: PermissionMode): void {
  const mode = session.settings().get('permissions');
  const root = session.runs.get(session.id);
  if (!root?.children.live.size || narrowest(mode, before) === mode) return;
  const text = `${MODE_NAMES[mode]} applies to the chat and to new sub-agents. Those at work keep the access that they started with.`;
  root.append({ kind: 'note', text, warns: true });
}

export function checkEngine({ engine }: Agent, model: Model): void {
  if (engine?.name === model.engine) return;
  const stays = `This agent stays on the ${engine?.name ?? 'built-in'} engine, which holds its history.`;
  throw new UserError(`${stays} Start a new chat to use ${model.ref}.`, 'conflict');
}

function switchModel(session: Session, agent: Agent, name: string): void {
  const settings = session.settings();
  const model = session.services.models.resolve(name, settings, agent.model.split('/')[0]);
  checkEngine(agent, model);
  const effort = agent.parentId
    ? subAgentEffort(model, agent.effort, settings)
    : offeredEffort(model, settings.get('thinking'));
  const hasChanged = model.ref !== agent.model;
  const modelSource = agent.parentId ? 'chat' : settings.source('model');
  if (hasChanged) Object.assign(agent, { model: model.ref, modelSource, speed: 'standard' });
  Object.assign(agent, { effort, contextWindow: model.contextWindow });
  session.store.agents.save(agent);
  // An agent that waits out the old model's rate limit can go on at once with the new one.
  if (hasChanged && agent.reason === 'rate_limit') session.runs.get(agent.id)?.abortReply('restart');
}
