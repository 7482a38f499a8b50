import { type Consent, isAllowed, sameScope } from '../../protocol/chat.ts';
import type { Model } from '../../protocol/model.ts';
import { attachmentsForModel } from '../../protocol/record.ts';
import { Failure, type RunHandle, reasonGiven } from '../../runtime/index.ts';

/** Throws unless the user agrees, or has agreed to the same for the rest of the chat. */
export async function askConsent(run: RunHandle, model: Model): Promise<void> {
  const { chat, agent } = run;
  const question = await consentQuestion(run, model);
  if (chat.store.approvals.standing(agent.chatId).some((given) => sameScope(given.question, question))) return;
  const key = `consent ${agent.id} ${model.ref} ${question.scope.host} ${agent.ending ?? 0}`;
  const answer = await chat.approvals.ask(run, key, question, `Consent to use ${model.ref}`);
  if (isAllowed(answer)) return;
  throw answer.verdict === 'deny'
    ? new Failure('declined', `The user declined this sub-agent.${reasonGiven(answer)}`)
    : new Failure('unanswered', 'This sub-agent needed consent, and nobody was there to ask.');
}

async function consentQuestion(run: RunHandle, model: Model): Promise<Consent> {
  const { chat, launch } = run;
  const settings = chat.settings();
  const vendor = model.id.includes('/') ? model.id.split('/')[0] : undefined;
  const named = (wanted?: string) => chat.services.models.providers(settings).find(({ name }) => name === wanted);
  // An engine on the user's own key, as in `copilot/openai/ID`, sends the work to that provider.
  const provider = (model.engine && named(vendor)) ?? named(model.provider);
  const { mode } = run.access();
  const sandboxed = mode !== 'full' && settings.get('sandbox.enabled') && (await run.workspace.sandbox()).available;
  const history = launch.fork ? chat.store.records.history(launch.fork.agent, launch.fork.until) : [];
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
      workspace: chat.folder,
      mode,
      sandboxed,
      network: !sandboxed || settings.get('sandbox.network'),
      read: settings.get('sandbox.read'),
      denyRead: settings.get('sandbox.denyRead'),
      forked: launch.fork?.agent === run.agent.parentId,
    },
    task: run.state.task,
    attachments: history.flatMap((entry) =>
      entry.kind === 'message' ? [...new Set(attachmentsForModel(entry).map(({ name }) => name))] : [],
    ),
  };
}
