import { MODE_HINTS, MODE_NAMES, PERMISSION_MODES } from '../../../protocol/access.ts';
import { UserError } from '../../../protocol/errors.ts';
import { clip, dotted, formatTokens } from '../../../protocol/format.ts';
import type { Model } from '../../../protocol/model.ts';
import { CHAT_MODE_HINTS, CHAT_MODES } from '../../../protocol/modes.ts';
import { gather, shownSource } from '../../../protocol/setup.ts';
import { modelDiscovery } from '../../../server/model-discovery.ts';
import { lineInput, picker } from '../input/dialogs.ts';
import type { Ui } from '../ui.ts';

/** The value that was typed after the command, or else the one that the user picks. */
async function choose<Value extends string>(
  ui: Ui,
  typed: string,
  {
    title,
    values,
    current,
    hints,
  }: { title: string; values: readonly Value[]; current?: Value; hints?: Record<Value, string> },
): Promise<Value | undefined> {
  const choices = values.map((value) => ({ value, label: value, hint: hints?.[value], isCurrent: value === current }));
  if (!typed) return ui.ask(picker(title, choices));
  const value = values.find((each) => each === typed.toLowerCase());
  if (!value) throw new UserError(`"${clip(typed, 40)}" is not one of: ${values.join(', ')}.`);
  return value;
}

async function currentModel({ app, conversation: { root, settings } }: Ui): Promise<Model> {
  return root ? app.models.resolve(root.model, settings) : app.models.preferred(settings);
}

const describeModel = ({ contextWindow, price }: Model): string =>
  dotted(
    `${formatTokens(contextWindow)} window`,
    price && price.input > 0 && `$${price.input} in, $${price.output} out`,
  );

export async function model(ui: Ui, typed: string): Promise<void> {
  const { app, conversation } = ui;
  const { settings } = conversation;
  const discoverModels = modelDiscovery(app.models);
  const current = await currentModel(ui).catch(() => undefined);
  async function pick(): Promise<string | undefined> {
    await discoverModels(settings);
    const choices = app.models.list(settings).map((each) => {
      return { value: each.ref, label: each.ref, hint: describeModel(each), isCurrent: each.ref === current?.ref };
    });
    return ui.ask(picker('Model', choices));
  }
  const name = typed || (await pick());
  if (!name) return;
  const { ref } = app.models.resolve(name, settings, current?.provider);
  await conversation.configure({ model: ref });
  ui.note(`The model is ${ref}.`);
}

export async function thinking(ui: Ui, typed: string): Promise<void> {
  const { ref, efforts } = await currentModel(ui);
  if (efforts.length === 0) throw new UserError(`${ref} has no levels of thinking.`);
  const { root, settings } = ui.conversation;
  const level = await choose(ui, typed, {
    title: 'Thinking',
    values: efforts,
    current: root?.effort ?? settings.get('thinking'),
  });
  if (!level) return;
  await ui.conversation.configure({ thinking: level });
  ui.note(`Thinking is ${level}.`);
}

/** Coppice's own, and then those of other tools' files, as they are written there. */
async function rulesInForce({ app, conversation: { settings, folder } }: Ui): Promise<string[]> {
  const own = (['allow', 'ask', 'deny'] as const).flatMap((key) => {
    return settings.get(key).length > 0 ? `${key}: ${settings.get(key).join(', ')}` : [];
  });
  const found = (await app.survey(folder)).filter(({ kind, active }) => kind === 'permission' && active);
  const byFile = gather(found, ({ source }) => shownSource(source, folder));
  return [...own, ...byFile.map(([file, items]) => `${file}: ${items.map(({ name }) => name).join(', ')}`)];
}

export async function permissions(ui: Ui, typed: string): Promise<void> {
  const { settings } = ui.conversation;
  const rules = typed ? [] : await rulesInForce(ui);
  if (rules.length > 0) ui.note(rules.join('\n'));
  const current = settings.get('permissions');
  const chosen = await choose(ui, typed, {
    title: 'Permissions',
    values: PERMISSION_MODES,
    current,
    hints: MODE_HINTS,
  });
  if (!chosen) return;
  await ui.conversation.configure({ permissions: chosen });
  ui.note(`${MODE_NAMES[chosen]}: ${MODE_HINTS[chosen].toLowerCase()}.`);
}

/** `/mode goal COMMAND` gives the check at once. */
export async function mode(ui: Ui, typed: string): Promise<void> {
  const [name = ''] = typed.split(/\s/, 1);
  const current = ui.conversation.settings.get('mode');
  const chosen = await choose(ui, name, { title: 'Mode', values: CHAT_MODES, current, hints: CHAT_MODE_HINTS });
  if (!chosen) return;
  const check =
    chosen === 'goal' &&
    (typed.slice(name.length).trim() || (await ui.ask(lineInput('The command that must pass, such as npm test'))));
  if (check === undefined) return;
  await ui.conversation.configure({ mode: chosen, ...(check && { 'goal.verify': [check] }) });
  ui.note(`The mode is ${chosen}: ${CHAT_MODE_HINTS[chosen].toLowerCase()}.`);
}
