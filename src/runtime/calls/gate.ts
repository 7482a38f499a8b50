import { type Effect, type Intent, MODE_NAMES, type PermissionMode } from '../../protocol/access.ts';
import { type Answer, isAllowed } from '../../protocol/chat.ts';
import { clip } from '../../protocol/format.ts';
import { allows, denies, mentionsClosedPath, patternsFor, writesGuardedPath } from '../../tools/rules.ts';
import { Refusal } from '../seam/errors.ts';
import type { RunHooks, ScreenedCall, Screening } from '../seam/feature.ts';
import type { CallContext, CallOrigin, Judged, RunHandle } from '../seam/handles.ts';

const TABLE: Record<Effect, Record<PermissionMode, 'yes' | 'asks' | 'no'>> = {
  read: { 'read-only': 'yes', ask: 'yes', workspace: 'yes', full: 'yes' },
  look: { 'read-only': 'asks', ask: 'asks', workspace: 'asks', full: 'yes' },
  change: { 'read-only': 'no', ask: 'asks', workspace: 'yes', full: 'yes' },
  outside: { 'read-only': 'no', ask: 'asks', workspace: 'asks', full: 'yes' },
};

export interface GateRequest<Prepared> {
  run: RunHandle;
  hooks: RunHooks[];
  origin: CallOrigin;
  /** The arguments, as the user is shown them. */
  input: unknown;
  prepare(context: CallContext): Prepared | Promise<Prepared>;
  /** The same with other arguments. Absent where another program carries out the call. */
  prepareWith?(input: unknown, context: CallContext): Prepared | Promise<Prepared>;
}

/** The one check on every tool call, at every depth. Gives the prepared call that it judged, or throws a Refusal. */
export async function authorize<Prepared extends Judged>(request: GateRequest<Prepared>): Promise<Prepared> {
  const { run, hooks, origin } = request;
  let { input, prepare } = request;
  let screening: Screening | undefined = hooks.some((each) => each.screenCall) ? undefined : {};
  let approved: string | undefined;
  // An answer may take hours, so all is judged again after it: access can tighten, a path can become a link, and
  // the diff that the user saw can change.
  for (;;) {
    run.chat.checkFolder();
    const context = run.tools.context(origin);
    const prepared = await prepare(context);
    const isPermitted = checkRules(run, prepared.intent);
    const ruleAsks = askRuleObjection(run, prepared.intent);
    if (!screening) {
      screening = await screen(hooks, { intent: prepared.intent, input, asks: !isPermitted || !!ruleAsks }, context);
      if (screening.input !== undefined) ({ input, prepare } = withInput(request, screening.input));
      continue;
    }
    const objections = await gatherObjections(hooks, prepared.intent, context);
    const objection = [ruleAsks, screening.ask, objections].filter(Boolean).join(' ');
    if (!objection && (isPermitted || (screening.allow && run.access().asks))) return prepared;
    if (!run.access().asks) {
      throw new Refusal(
        'Refused: this needs approval, and your scope is fixed. Work within it, and report what is left.',
      );
    }
    const intent = objection ? withObjection(prepared.intent, objection) : withNarrowerMode(run, prepared.intent);
    const preview = await prepared.preview?.();
    const key = [origin.call, intent.effect, intent.subject, ...(preview ? [preview.version] : [])].join(' ');
    if (key === approved) return prepared;
    const question = { kind: 'tool', intent, input: JSON.stringify(input), changes: preview?.files } as const;
    const answer = await run.chat.approvals.ask(run, key, question, clip(`${intent.tool} ${intent.subject}`, 200));
    if (!isAllowed(answer)) throw new Refusal(explainDenial(answer), answer);
    approved = key;
  }
}

/** Whether the mode or a rule lets the call run without a question. Throws if no answer could. */
function checkRules(run: RunHandle, intent: Intent): boolean {
  const access = run.access();
  const only = run.launch.only.filter((rule) => patternsFor([rule], intent.tool).length > 0);
  if (only.length > 0 && !allows(only, { ...intent, incidental: [] }))
    throw new Refusal(`Refused: your role allows only ${only.join(', ')}.`);
  // Inside the sandbox, what may not be read is closed to the command anyway, but for git's copy.
  const mentioning = intent.effect === 'outside' ? intent : { ...intent, mentions: [] };
  const areCovering = (rules: string[]): boolean =>
    mentionsClosedPath(rules, mentioning) || writesGuardedPath(rules, intent) || denies(rules, intent);
  if (areCovering(access.deny)) {
    const rule = access.deny.find((each) => areCovering([each]));
    throw new Refusal(
      `Refused: a deny rule covers this call${rule ? `: ${clip(rule, 200)}` : ''}. Do not work around it.`,
    );
  }
  const cell = TABLE[intent.effect][access.mode];
  if (cell === 'no') throw new Refusal('Refused: your access is read-only. Report what you would change instead.');
  return cell === 'yes' || Boolean(intent.contained) || allows(access.allow, intent);
}

function askRuleObjection(run: RunHandle, intent: Intent): string | undefined {
  const rules = run.chat.settings().get('ask');
  const rule = rules.find((each) =>
    [denies, mentionsClosedPath, writesGuardedPath].some((covers) => covers([each], intent)),
  );
  return rule && `The ask rule ${rule} covers it.`;
}

async function screen(hooks: RunHooks[], call: ScreenedCall, context: CallContext): Promise<Screening> {
  const screening: Screening = {};
  for (const each of hooks) Object.assign(screening, await each.screenCall?.(call, context));
  return screening;
}

function withInput<Prepared>({ prepareWith }: GateRequest<Prepared>, input: unknown) {
  if (!prepareWith) throw new Refusal(`Not run: make this call with these arguments instead: ${JSON.stringify(input)}`);
  return { input, prepare: (context: CallContext) => prepareWith(input, context) };
}

async function gatherObjections(hooks: RunHooks[], intent: Intent, context: CallContext): Promise<string> {
  const reasons: string[] = [];
  for (const each of hooks) {
    const objection = each.beforeCall && (await each.beforeCall(intent, context));
    if (objection) reasons.push(objection.ask);
  }
  return reasons.join(' ');
}

/** No mode or rule answers a feature's objection, so none is offered to keep. */
const withObjection = (intent: Intent, objection: string): Intent => ({
  ...intent,
  rules: [],
  warning: [objection, intent.warning].filter(Boolean).join(' '),
});

/** Says why a sub-agent asks about a call that the chat's own mode would let through. */
function withNarrowerMode(run: RunHandle, intent: Intent): Intent {
  const chatMode = run.chat.settings().get('permissions');
  if (TABLE[intent.effect][chatMode] !== 'yes') return intent;
  const why = `The chat is set to ${MODE_NAMES[chatMode]}, but this sub-agent keeps the access that it started with: ${MODE_NAMES[run.access().mode]}.`;
  return { ...intent, warning: [intent.warning, why].filter(Boolean).join(' ') };
}

function explainDenial({ verdict, reason }: Answer): string {
  if (verdict !== 'deny')
    return 'Not run: this needs approval, and nobody is there to give it. Do what you can without it, and say what is left.';
  const advice = reason ? `Do as they say, and do not otherwise work around it: ${reason}` : 'Do not work around it.';
  return `The user denied this call. ${advice}`;
}
