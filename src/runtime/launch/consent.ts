// Which providers a chat's work may go to.
import { type Consent, isAllowed } from '../../protocol/chat.ts';
import type { Model, Provider } from '../../protocol/model.ts';
import { isChecked } from '../../protocol/settings.ts';
import { accessOf } from '../calls/gate.ts';
import { reasonGiven, sameScope } from '../chat/approvals.ts';
import type { Session } from '../chat/session.ts';
import { Failure } from '../run/failure.ts';
import type { Run } from '../run/run.ts';

const providersOf = (session: Session): Provider[] => session.services.models.providers(session.settings());

/** The provider of the chat's own agent, which needs no consent. */
export const ownProvider = (session: Session): string | undefined =>
  session.supervisor.agent(session.chat.id)?.model.split('/')[0];

/** Why sub-agents may not use this other provider at all, if they may not. */
export function whyClosed(session: Session, name: string): string | undefined {
  const settings = session.settings();
  if (!settings.get('otherProviders.enabled')) return 'other providers are off (otherProviders.enabled)';
  const provider = providersOf(session).find((each) => each.name === name);
  if (provider && isChecked(provider, settings)) return undefined;
  const hint = settings.get('otherProviders.allowed').includes(name)
    ? `; its address is changed, so list it as ${name}@URL`
    : '';
  return `${name} is not checked in otherProviders.allowed${hint}`;
}

/** Why an agent may not pick this other provider by itself, if it may not. */
export function whyNotPicked(session: Session, name: string): string | undefined {
  const invited = session.settings().get('otherProviders.automatic') || session.chat.turn.named.includes(name);
  return whyClosed(session, name) ?? (invited ? undefined : `the user's message did not name ${name}`);
}

const OTHER_NAMES: Record<string, string[]> = {
  anthropic: ['claude'],
  openai: ['gpt', 'chatgpt'],
  google: ['gemini'],
  xai: ['grok'],
};

/** The providers that a message names as whole words. */
export function providersNamed(session: Session, message: string): string[] {
  const words = (text: string): string => ` ${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ' ')} `;
  // A file such as CLAUDE.md names no provider.
  const said = words(message.replace(/(?<!\S)\S+\.(md|json|toml|ya?ml|[jt]sx?|py)\b/gi, ''));
  return providersOf(session)
    .filter(({ name, label }) => [name, label, ...(OTHER_NAMES[name] ?? [])].some((each) => said.includes(words(each))))
    .map((provider) => provider.name);
}

/** The agent's model, once it is sure that the next request may go there. */
export async function consentedModel(run: Run): Promise<Model> {
  const { session, agent, launch } = run;
  const model = session.services.models.resolve(agent.model, session.settings());
  if (agent.parentId && agent.createdAt >= (session.chat.outOfFundsAt ?? Infinity)) await askConsent(run, model);
  const closed = launch.otherProvider === model.provider && whyClosed(session, model.provider);
  if (closed) throw new Failure('declined', `It may no longer use ${model.ref}: ${closed}.`);
  return model;
}

async function askConsent(run: Run, model: Model): Promise<void> {
  const { session, agent } = run;
  const question = await consentFor(run, model);
  if (session.store.approvals.standing(agent.chatId).some((given) => sameScope(given.question, question))) return;
  const key = `consent ${agent.id} ${model.ref} ${question.scope.host} ${agent.ending ?? 0}`;
  const answer = await session.approvals.ask(run, key, question, `Consent to use ${model.ref}`);
  if (isAllowed(answer)) return;
  throw answer.verdict === 'deny'
    ? new Failure('declined', `The user declined this sub-agent.${reasonGiven(answer)}`)
    : new Failure('unanswered', 'This sub-agent needed consent, and nobody was there to ask.');
}

async function consentFor(run: Run, model: Model): Promise<Consent> {
  const { session, launch } = run;
  const settings = session.settings();
  const vendor = model.id.includes('/') ? model.id.split('/')[0] : undefined;
  const named = (wanted?: string) => providersOf(session).find(({ name }) => name === wanted);
  // An engine on the user's own key, as in `copilot/openai/ID`, sends the work to that provider.
  const provider = (model.engine && named(vendor)) ?? named(model.provider);
  const { mode } = accessOf(run);
  const sandboxed = mode !== 'full' && settings.get('sandbox.enabled') && (await run.workspace.sandbox()).available;
  const history = launch.fork ? session.store.records.history(launch.fork.agent, launch.fork.until) : [];
  return {
    kind: 'consent',
    scope: {
      provider: provider?.label ?? model.provider,
      model: model.id,
      vendor,
      host: provider && URL.canParse(provider.baseUrl) ? new URL(provider.baseUrl).host : 'this computer',
      payer: provider?.payer ?? 'local',
      price: model.price,
      modelCalls: launch.limits?.modelCalls ?? 0,
      tools: launch.tools,
      workspace: session.chat.folder,
      mode,
      sandboxed,
      network: !sandboxed || settings.get('sandbox.network'),
      read: settings.get('sandbox.read'),
      denyRead: settings.get('sandbox.denyRead'),
      forked: Boolean(launch.fork),
    },
    task: run.tally.task,
    attachments: history.flatMap(
      (entry) => (entry.kind === 'message' && entry.attachments?.map(({ name }) => name)) || [],
    ),
  };
}
