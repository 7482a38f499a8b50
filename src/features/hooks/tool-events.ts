// The events around a tool call, and what their hooks' answers do to it.
import { hash } from 'node:crypto';
import {
  BUILT_IN,
  type CallContext,
  Refusal,
  type Result,
  type RunHandle,
  type ScreenedCall,
  type Screening,
} from '../../runtime/index.ts';
import { isJsonObject } from '../../settings/json.ts';
import { pathRules } from '../../tools/path-rules.ts';
import type { HookEvent, Occurrence, ToolCall } from './hook.ts';
import { hooksInForce } from './in-force.ts';
import { asCommandsSee } from './payload.ts';
import { type Answered, objections, type Runner, reasonsOf } from './runner.ts';
import { callsIn, fromHookInput } from './tool-input.ts';

const FILE_TOOLS = ['read', 'write', 'edit', 'grep', 'glob'];
const ONLY_LOOKS = ['read', 'grep', 'glob', 'ask'];

/** As an allow rule for the tool would not, a hook's "allow" never lets a command or an edit out of the workspace. */
const mayBeAllowed = ({ intent }: ToolCall): boolean => intent.effect !== 'outside' || intent.tool.startsWith('mcp__');

export const isOnEngine = (run: RunHandle): boolean => run.launch.engine !== BUILT_IN;

export class ToolEvents {
  /** The calls that have passed their hooks and have no result yet, with what those had for the model. */
  readonly #open = new Map<number, { call: ToolCall; context?: string }>();
  /** What an outside engine could not be told with the results of its calls. */
  readonly #untold: string[] = [];

  constructor(
    private readonly run: RunHandle,
    private readonly runner: Runner,
    /** Why a guard in its role's own file is not in force, if one is not. */
    private readonly lacksGuard?: string,
  ) {}

  async screenCall({ intent, input, asks }: ScreenedCall, context: CallContext): Promise<Screening> {
    const { lacksGuard } = this;
    if (lacksGuard && !ONLY_LOOKS.includes(intent.tool)) {
      throw new Refusal(`Refused: a hook that guards your role is not in force, so you can only read. ${lacksGuard}`);
    }
    await this.#catchUpWithEngine();
    const asked: ToolCall = {
      id: context.call,
      intent: { ...intent, tool: intent.fullName ?? intent.tool },
      input: isJsonObject(input) ? input : {},
      isWrapped: this.run.state.open.get(context.call)?.tool === 'mcp_call',
    };
    const call = await this.#describe(asked, context);
    const answers = this.runner.halt ? [] : await this.#fireForCall('PreToolUse', call);
    const decided = (decision: Answered['decision']): Answered[] =>
      answers.filter((each) => each.decision === decision);
    const isAllowed = (): boolean => decided('allow').length > 0 && mayBeAllowed(call) && callsIn(call).length === 1;
    const isUndecided = (): boolean => !this.runner.halt && !isAllowed() && decided('block').length === 0;
    if (asks && isUndecided()) answers.push(...(await this.#fireForCall('PermissionRequest', call)));
    if (this.runner.halt) throw new Refusal(`Not run. ${this.runner.halt}`);
    if (decided('block').length > 0)
      throw new Refusal(`Refused by a hook. Do not work around it.\n${reasonsOf(decided('block'))}`);

    const ask = decided('ask').length > 0 ? `A hook asks you to confirm it: ${reasonsOf(decided('ask'))}` : undefined;
    if (ask || (asks && isUndecided())) await this.#notify(call);
    const updated = answers.findLast((answer) => answer.input)?.input;
    const replaced = updated && fromHookInput(call, updated);
    if (updated && !replaced) throw new Refusal('Not run: a hook changes these tasks. Start them one to a call.');
    const said = answers.map((answer) => answer.context);
    const isChanged = replaced && JSON.stringify(replaced) !== JSON.stringify(call.input);
    if (isChanged) said.push(`The call ran with these arguments instead: ${JSON.stringify(updated)}`);
    const made = isChanged ? await this.#describe({ ...call, input: replaced }, context) : call;
    if (this.run.state.open.has(call.id) && !this.#open.has(call.id))
      this.#open.set(call.id, { call: made, context: said.filter(Boolean).join('\n') });
    return { input: isChanged ? replaced : undefined, ask, allow: isAllowed() };
  }

  async #describe(call: ToolCall, context: CallContext): Promise<ToolCall> {
    const { path } = call.input;
    if (!FILE_TOOLS.includes(call.intent.tool) || path === undefined) return call;
    // An engine's call may name several paths, and is judged once for each.
    const named = isOnEngine(this.run) ? call.intent.subject : String(path);
    const place = await context.workspace.locate(named, pathRules(context));
    return { ...call, path: asCommandsSee(this.run, place.path) };
  }

  async #notify({ id, intent }: ToolCall): Promise<void> {
    if (!this.run.chat.attended) return;
    const fields = {
      notification_type: 'permission_prompt',
      message: `Coppice needs your permission to use ${intent.tool}`,
    };
    await this.runner.fire({ event: 'Notification', key: String(id), subject: fields.notification_type, fields });
  }

  async afterCall({ id, result }: { id: number; result: Result }): Promise<Result | undefined> {
    try {
      const { output = result.text, said, saw } = await this.#afterResult(id, result);
      return { ...result, ...(saw && { saw }), text: [output, said].filter(Boolean).join('\n\n') };
    } catch (error) {
      if (this.run.signal.aborted) return undefined;
      throw error;
    }
  }

  async #afterResult(id: number, result: Pick<Result, 'text' | 'error' | 'denied' | 'saw' | 'changed'>) {
    const { call, context } = this.#open.get(id) ?? {};
    this.#open.delete(id);
    if (!call || result.denied || this.run.signal.aborted) return {};
    const isWatched = result.changed && (await hooksInForce(this.run)).some(({ event }) => event === 'PostToolUse');
    const readChanged = async () =>
      isWatched && result.saw ? this.run.workspace.read(result.saw.path).catch(() => null) : null;
    const before = await readChanged();
    const answers = await this.#fireForCall(result.error ? 'PostToolUseFailure' : 'PostToolUse', call, {
      output: result.text,
    });
    const after = answers.length > 0 ? await readChanged() : before;
    const said = [context, ...answers.map((answer) => answer.context), reasonsOf(objections(answers))];
    const output = answers.findLast((answer) => answer.output !== undefined)?.output;
    if (!result.saw || !before || after?.equals(before)) return { output, said: this.runner.forModel(said) };
    if (!after) return { output, said: this.runner.forModel([...said, 'A hook has removed the file since.']) };
    const { note, saw } = (await import('./reformatted.ts')).afterReformatting(result.saw, before, after);
    return { output, saw, said: this.runner.forModel([...said, note]) };
  }

  /** An outside engine runs its calls itself. Their results are taken from the record, before its next call and its last reply. */
  async #catchUpWithEngine(): Promise<void> {
    const { chat, agent, state } = this.run;
    const [first] = [...this.#open.keys()].filter((id) => !state.open.has(id));
    if (!isOnEngine(this.run) || first === undefined) return;
    for (const entry of chat.store.records.page(agent.id, { after: first })) {
      const { said } = entry.kind === 'result' ? await this.#afterResult(entry.call, entry) : {};
      if (said) this.#untold.push(said);
    }
  }

  async #fireForCall(event: HookEvent, whole: ToolCall, more: Partial<Occurrence> = {}): Promise<Answered[]> {
    const answers: Answered[] = [];
    for (const call of callsIn(whole)) {
      // A check makes several calls under one entry, an engine's call may name several paths, and an import has no entry.
      const origin = call.id || `run ${this.run.agent.ending ?? 0}`;
      const key = `${origin} ${hash('sha256', JSON.stringify([call.intent.subject, call.input])).slice(0, 12)}`;
      answers.push(...(await this.runner.fire({ event, key, call, ...more })));
    }
    return answers;
  }

  /** Runs the hooks that an outside engine's last calls are due, and gives all that it has not been told. */
  async takeUntold(): Promise<string[]> {
    await this.#catchUpWithEngine();
    return this.#untold.splice(0);
  }
}
