import { existsSync } from 'node:fs';
import { type Agent, takesMessages } from '../../protocol/agent.ts';
import { type Command, NEW_TURN } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Model } from '../../protocol/model.ts';
import type { Attachment } from '../../protocol/record.ts';
import type { Overrides } from '../../protocol/settings.ts';
import { offeredEffort, subAgentEffort } from '../launch/choose-model.ts';
import { providersNamed } from '../launch/consent.ts';
import type { Session } from './session.ts';

type Of<Type extends Command['type']> = Extract<Command, { type: Type }>;

const MESSAGE_LIMIT = 10_000_000;

const HANDLERS: { [Type in Command['type']]: (session: Session, command: Of<Type>) => void } = {
  message,
  resume,
  configure,
  interrupt: (session, { agent }) => session.supervisor.runs.get(find(session, agent).id)?.cutReply(),
  stop: (session, { agent }) => session.supervisor.stop(find(session, agent).id, 'user'),
  kill({ supervisor, chat, jobs }) {
    supervisor.stop(chat.id, 'user');
    void jobs.end();
  },
  end_job: ({ jobs }, { job }) => jobs.endOne(job),
  answer({ approvals }, { approval, answer }) {
    checkLength((answer.reply ?? '') + (answer.reason ?? ''));
    approvals.answer(approval, answer);
  },
};

/** These only end work, so nothing may stand in their way. */
const STOPS: Command['type'][] = ['interrupt', 'stop', 'kill', 'end_job'];

/** Carries out a user's command, at once. It changes nothing if it throws a UserError. */
export function carryOut(session: Session, command: Command): void {
  if (!STOPS.includes(command.type)) session.checkSettings();
  HANDLERS[command.type](session, command as never);
}

function find({ supervisor }: Session, id: string): Agent {
  const agent = supervisor.agent(id);
  if (!agent) throw new UserError(`This chat has no agent ${id}.`, 'not_found');
  return agent;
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
  if (session.supervisor.runs.size > 0) return;
  const { folder } = session.chat;
  if (!existsSync(folder))
    throw new UserError(`This chat's folder, ${folder}, is gone. Put it back, or start a new chat.`);
  session.services.models.resolve(newModel ?? find(session, session.chat.id).model, session.settings());
}

function message(session: Session, command: Of<'message'>): void {
  const { agent: id, text, attachments: ids, from = 'user', unattended } = command;
  const agent = find(session, id);
  checkMessage(text, ids);
  if (!takesMessages(agent)) {
    const over = agent.state === 'not_started' ? 'never started' : 'was a one-shot task, and has completed';
    const why = agent.engine?.native ? 'belongs to an outside engine' : over;
    throw new UserError(`Not delivered: ${agent.nickname} ${why}. Message its parent instead.`, 'conflict');
  }
  checkCanRun(session);
  const attachments = ids?.length ? ids.map((each) => claim(session, each)) : undefined;
  const startsTurn = !agent.parentId || session.supervisor.runs.size === 0;
  const named = startsTurn && from === 'user' ? providersNamed(session, text) : [];
  if (startsTurn) session.saveTurn({ ...NEW_TURN, startedAt: Date.now(), named, unattended });
  session.supervisor.post(agent, { from, text, attachments });
  if (from === 'user') session.approvals.answerByMessage(agent.id);
  session.supervisor.wake(agent.id);
}

function claim(session: Session, id: string): Attachment {
  const upload = session.store.files.attachment(id);
  if (!upload) throw new UserError(`There is no attachment ${id}. Upload it again.`, 'not_found');
  session.fenced.files.claim(id, session.chat.id);
  const { content: _, ...attachment } = upload;
  return attachment;
}

function resume(session: Session, { agent: id, model }: Of<'resume'>): void {
  const agent = find(session, id);
  if (agent.state === 'completed' || agent.state === 'not_started') {
    throw new UserError(`There is nothing to resume: it is ${agent.state.replace('_', ' ')}.`, 'conflict');
  }
  if (agent.engine?.native) throw new UserError('Only its own engine can resume it. Message its parent.', 'conflict');
  checkCanRun(session, agent.parentId ? undefined : model);
  if (model && agent.parentId) switchModel(session, agent, model);
  else if (model) configure(session, { type: 'configure', set: { model } });
  // A user who resumes after the budget ran out means to go on; the question is put again.
  if (agent.reason === 'budget') session.saveTurn({ startedAt: Date.now() });
  session.supervisor.wake(agent.id, true);
}

function configure(session: Session, { set = {}, unset = [] }: Of<'configure'>): void {
  const kept = Object.entries(session.chat.settings).filter(([key]) => !unset.includes(key));
  const overrides: Overrides = { ...Object.fromEntries(kept), ...set };
  const settings = session.services.settings(session.chat.folder, overrides);
  const touched = [...Object.keys(set), ...unset];
  const root = find(session, session.chat.id);
  const switches = touched.includes('model') || touched.includes('thinking');
  const name = (touched.includes('model') && settings.get('model')) || root.model;
  if (switches) checkEngine(root, session.services.models.resolve(name, settings)); // Refuses a wrong one before anything is saved.
  session.saveSettings(overrides);
  if (switches) switchModel(session, root, name);
}

function checkEngine({ engine }: Agent, model: Model): void {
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
  if (hasChanged) Object.assign(agent, { model: model.ref, modelSource: 'chat', speed: 'standard' });
  Object.assign(agent, { effort, contextWindow: model.contextWindow });
  session.fenced.agents.save(agent);
  // It need not sit out the old model's rate limit.
  if (hasChanged && agent.reason === 'rate_limit') session.supervisor.runs.get(agent.id)?.restartReply();
}
