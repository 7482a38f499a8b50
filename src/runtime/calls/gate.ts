import { type Access, type Effect, type Intent, narrowest, type PermissionMode } from '../../protocol/access.ts';
import { type Answer, isAllowed } from '../../protocol/chat.ts';
import type { Definition } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import type { Settings } from '../../protocol/settings.ts';
import { allows, denies, patternsFor } from '../../tools/rules.ts';
import { sweepOverOthers } from '../changes/collisions.ts';
import type { Run } from '../run/run.ts';
import type { CallContext, RuntimeTool } from '../services.ts';

const TABLE: Record<Effect, Record<PermissionMode, 'yes' | 'asks' | 'no'>> = {
  read: { 'read-only': 'yes', ask: 'yes', workspace: 'yes', full: 'yes' },
  look: { 'read-only': 'asks', ask: 'asks', workspace: 'asks', full: 'yes' },
  change: { 'read-only': 'no', ask: 'asks', workspace: 'yes', full: 'yes' },
  outside: { 'read-only': 'no', ask: 'asks', workspace: 'asks', full: 'yes' },
};

/** A call that the gate did not let through. */
export class Refusal extends UserError {
  constructor(
    message: string,
    readonly answer?: Answer,
  ) {
    super(message);
  }
}

/** The intent of a tool that touches nothing outside the conversation. */
export const staysInside = (tool: string) => (): Intent => ({ tool, effect: 'read', subject: '', rules: [] });

/** The access taken at launch, intersected with the chat's access now. */
export function accessOf({ session, launch }: Run): Access {
  const settings = session.settings();
  const chat = {
    mode: settings.get('permissions'),
    asks: true,
    allow: settings.get('allow'),
    deny: settings.get('deny'),
  };
  const taken = launch.access;
  if (!taken) return chat;
  const asks = taken.asks && settings.get('subagents.approvals') === 'ask';
  return {
    mode: settings.get('subagents.access') === 'read-only' ? 'read-only' : narrowest(taken.mode, chat.mode),
    asks,
    // An allow rule is a standing answer, so a newer one serves only an agent that could have asked.
    allow: asks ? chat.allow : taken.allow.filter((rule) => chat.allow.includes(rule)),
    deny: [...taken.deny, ...chat.deny],
  };
}

/** The access that a sub-agent takes at launch. */
export function narrowed(
  parent: Access,
  definition: Pick<Definition, 'readOnly' | 'deny'>,
  settings: Settings,
): Access {
  const readOnly = definition.readOnly || settings.get('subagents.access') === 'read-only';
  return {
    mode: readOnly ? 'read-only' : parent.mode,
    asks: parent.asks && settings.get('subagents.approvals') === 'ask',
    allow: parent.allow,
    deny: [...new Set([...parent.deny, ...definition.deny])],
  };
}

/** The one check on every tool call, at every depth. Resolves if the call may run as `context` now stands. */
export async function pass(tool: RuntimeTool, input: unknown, context: CallContext): Promise<Intent> {
  const { run } = context;
  let approved: string | undefined;
  // An answer may take hours, so all is judged again after it: access can tighten, and a path can become a link.
  for (;;) {
    const access = accessOf(run);
    Object.assign(context, { mode: access.mode, rules: access, settings: run.session.settings() });
    const judged = await tool.intent(input, context);
    const sweep = sweepOverOthers(run, judged);
    const intent = sweep ?? judged;
    if (!needsAnswer(run, access, intent, Boolean(sweep))) return intent;
    const key = `${context.call} ${intent.effect} ${intent.subject}`;
    if (key === approved) return intent;
    const question = { kind: 'tool', intent, input: JSON.stringify(input) } as const;
    const answer = await run.session.approvals.ask(run, key, question, clip(`${intent.tool} ${intent.subject}`, 200));
    if (!isAllowed(answer)) throw new Refusal(refusalOf(answer), answer);
    approved = key;
  }
}

/** No mode or rule answers for a call that `endangersOthers`. */
function needsAnswer({ launch }: Run, access: Access, intent: Intent, endangersOthers: boolean): boolean {
  const only = launch.only.filter((rule) => patternsFor([rule], intent.tool).length > 0);
  if (only.length > 0 && !allows(only, intent)) throw new Refusal(`Refused: your role allows only ${only.join(', ')}.`);
  if (denies(access.deny, intent)) throw new Refusal('Refused: a deny rule covers this call. Do not work around it.');
  const cell = TABLE[intent.effect][access.mode];
  if (cell === 'no') throw new Refusal('Refused: your access is read-only. Report what you would change instead.');
  if (!endangersOthers && (cell === 'yes' || allows(access.allow, intent))) return false;
  if (access.asks) return true;
  throw new Refusal('Refused: this needs approval, and your scope is fixed. Work within it, and report what is left.');
}

function refusalOf({ verdict, reason }: Answer): string {
  if (verdict !== 'deny')
    return 'Not run: this needs approval, and nobody is there to give it. Do what you can without it, and say what is left.';
  const advice = reason ? `Do as they say, and do not otherwise work around it: ${reason}` : 'Do not work around it.';
  return `The user denied this call. ${advice}`;
}
