import type { Agent, ModelSource } from '../../protocol/agent.ts';
import type { Definition } from '../../protocol/definition.ts';
import { messageOf, UserError } from '../../protocol/errors.ts';
import { EFFORTS, type Effort, type Model, type Speed } from '../../protocol/model.ts';
import type { Settings } from '../../protocol/settings.ts';
import type { Session } from '../chat/session.ts';
import type { Run } from '../run/run.ts';
import { ownProvider, whyClosed, whyNotPicked } from './consent.ts';

export interface ModelWish {
  /** The model that the task asked for, and the one that its call did. */
  task?: string;
  call?: string;
  thinking?: Effort | 'inherit';
  speed?: Speed;
  fork: boolean;
}

export interface ModelChoice extends Pick<Agent, 'modelSource' | 'effort' | 'speed'> {
  model: Model;
  /** Why it is not the model that was asked for. */
  note?: string;
}

const LISTED_FOR_EACH_PROVIDER = 12;

/** The task's request, the call's, the narrowest override, the definition, and else the parent's model. */
export function chooseModel(parent: Run, definition: Definition, wish: ModelWish): ModelChoice {
  const settings = parent.session.settings();
  const chosen = pickModel(parent, definition, wish);
  const { effort, speed, model } = parent.agent;
  if (wish.fork && chosen.model.ref === model) return { ...chosen, effort, speed };
  const { provider, fast } = chosen.model;
  const mayBeFast = fast && settings.get(`providers.${provider}.subagentSpeed`) === 'fast';
  const asked = wish.thinking ?? definition.thinking;
  return {
    ...chosen,
    effort: subAgentEffort(chosen.model, asked === 'inherit' ? (effort ?? 'default') : asked, settings),
    speed: mayBeFast && wish.speed !== 'standard' ? 'fast' : 'standard',
  };
}

function pickModel(parent: Run, definition: Definition, wish: ModelWish): Omit<ModelChoice, 'effort' | 'speed'> {
  const { session } = parent;
  const settings = session.settings();
  const key = `agents.${definition.name}.model` as const;
  const override = wish.fork ? undefined : settings.get(key);
  const request = wish.task ?? wish.call;
  const use = (name: string, modelSource: ModelSource, isUsersChoice: boolean, note?: string) => ({
    model: usable(parent, name, isUsersChoice),
    modelSource,
    note,
  });

  const isPinned = override && settings.get(`agents.${definition.name}.pinned`);
  if (request && !isPinned) return use(request, wish.task ? 'task' : 'call', false);
  if (override) {
    const note = request && `${request} was asked for, but the user has pinned this role's model.`;
    return use(override, settings.source(key), true, note);
  }
  let note: string | undefined;
  for (const name of definition.model && !wish.fork ? [definition.model, ...(definition.fallbackModels ?? [])] : []) {
    try {
      return use(name, 'definition', definition.scope !== 'project' || settings.trusted, note);
    } catch (error) {
      if (!(error instanceof UnusableModel)) throw error;
      note ??= `The definition's model, ${name}, cannot be used (${error.why}), so it runs on another.`;
    }
  }
  return use('inherit', 'parent', true, note);
}

class UnusableModel extends UserError {
  constructor(
    name: string,
    readonly why: string,
    session: Session,
  ) {
    super(`The model "${name}" cannot be used: ${why}. Valid: ${listModels(session, whyNotPicked)}.`);
  }
}

function usable({ session, agent }: Run, name: string, isUsersChoice: boolean): Model {
  const [near] = agent.model.split('/');
  let model: Model;
  try {
    model = session.services.models.resolve(name === 'inherit' ? agent.model : name, session.settings(), near);
  } catch (error) {
    const missing = messageOf(error).includes('coppice add') ? messageOf(error) : 'no connected provider has it';
    if (error instanceof UserError) throw new UnusableModel(name, missing, session);
    throw error;
  }
  if (model.provider === ownProvider(session)) return model;
  const why = (isUsersChoice || model.provider === near ? whyClosed : whyNotPicked)(session, model.provider);
  if (why) throw new UnusableModel(name, why, session);
  return model;
}

const rank = (effort: Effort): number => EFFORTS.indexOf(effort);

/** The highest level that the model offers up to the one wanted, else its lowest. */
export const offeredEffort = ({ efforts }: Model, wanted: Effort | undefined): Effort | undefined =>
  wanted && (efforts.findLast((level) => rank(level) <= rank(wanted)) ?? efforts[0]);

/** A provider's limit is both the default and the ceiling. With none, the default is the lowest level above off. */
export function subAgentEffort(
  model: Model,
  asked: Effort | 'default' | undefined,
  settings: Settings,
): Effort | undefined {
  const limit = settings.get(`providers.${model.provider}.subagentEffort`);
  if (asked === 'default') return offeredEffort(model, limit);
  if (!asked) return offeredEffort(model, limit ?? model.efforts.find((level) => level !== 'off'));
  return offeredEffort(model, limit && rank(limit) < rank(asked) ? limit : asked);
}

/** A long list is cut down to the newest model of each family. */
function shortList(refs: string[]): string[] {
  if (refs.length <= LISTED_FOR_EACH_PROVIDER) return refs;
  // Padding sorts 10 after 9, and spares the start-up cost of a collator.
  const version = (ref: string): string => ref.replace(/\d+/g, (digits) => digits.padStart(3, '0'));
  const undated = refs.filter((ref) => !/\d{4}/.test(ref)).sort((a, b) => (version(a) < version(b) ? -1 : 1));
  const families = new Map(undated.map((ref) => [ref.replace(/[\d.-]+/g, ''), ref]));
  return [...families.values()].slice(-LISTED_FOR_EACH_PROVIDER);
}

function listModels(session: Session, whyNot: typeof whyClosed): string {
  const own = ownProvider(session);
  const models = session.services.models.list(session.settings());
  const open = [...new Set(models.map(({ provider }) => provider))].filter(
    (name) => name === own || !whyNot(session, name),
  );
  const refsAt = (name: string): string[] => models.filter(({ provider }) => provider === name).map(({ ref }) => ref);
  return ['inherit', ...open.flatMap((name) => shortList(refsAt(name)))].join(', ');
}

/** What `delegate` says of its `model` argument. It must not change from turn to turn. */
export function modelChoices(session: Session): string {
  const settings = session.settings();
  const onlyIfNamed = settings.get('otherProviders.enabled') && !settings.get('otherProviders.automatic');
  return `Leave out unless there is a reason. One of: ${listModels(session, whyClosed)}.${onlyIfNamed ? ' Use another provider only if the user named it.' : ''}`;
}
