import { awaitingTrust, countKinds, describeGuard, isWeakGuard, type SetupItem } from '../../protocol/setup.ts';
import type { Feature } from '../../runtime/index.ts';
import { projectFile } from '../../settings/home.ts';
import { pluginStores } from '../../setup/plugins.ts';

const GUARDS_NAMED = 5;

function warnings(items: SetupItem[], folder: string): string[] {
  const guards = items.filter(isWeakGuard);
  const texts = guards.slice(0, GUARDS_NAMED).map((guard) => describeGuard(guard, folder));
  const unnamed = guards.slice(GUARDS_NAMED);
  if (unnamed.length > 0) texts.push(`The same holds for ${countKinds(unnamed)} more, which \`coppice setup\` lists.`);
  // Coppice's own settings have a notice of their own.
  const waiting = awaitingTrust(items).filter((item) => !isWeakGuard(item) && item.source !== projectFile(folder));
  const how = 'See them with `coppice setup`, or in Settings under Set-up.';
  return waiting.length > 0
    ? [...texts, `Waiting for your trust in this folder: ${countKinds(waiting)}. ${how}`]
    : texts;
}

/** Says before the work starts what of the user's set-up is not in force, and lists the plugins and agent files among it. */
export const setup: Feature = {
  attach(run) {
    if (run.parent) return undefined;
    const { chat } = run;
    return {
      async start() {
        const items = await chat.services.survey(chat.folder, { brief: true, settings: chat.settings() });
        for (const text of warnings(items, chat.folder)) run.warnOnce(text);
      },
    };
  },

  async survey(survey) {
    const stores = pluginStores(survey);
    if (survey.brief && stores.length === 0) return undefined;
    const plugins = await (await import('./plugins.ts')).surveyPlugins(survey, stores);
    return survey.brief ? plugins : [...plugins, ...(await (await import('./agents.ts')).surveyAgents(survey))];
  },
};
