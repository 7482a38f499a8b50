import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { type MessagesUsage, type ToolNames, toTokens, translate } from '../translate.ts';
import type { DriverContext, Emit, EngineCall, Open } from '../types.ts';
import { OpenTurns, openAcp } from './driver.ts';
import { toEnd } from './mapper.ts';
import { withoutMentions } from './mentions.ts';

const FILE = { path: 'file_path' };
const TOOLS: ToolNames = {
  spawn_subagent: ['delegate', { agent: 'subagent_type' }],
  run_terminal_command: ['bash'],
  read_file: ['read', { path: 'target_file' }],
  list_dir: ['glob', { path: 'target_directory' }],
  write: ['write', FILE],
  search_replace: ['edit', { ...FILE, old: 'old_string', new: 'new_string' }],
};
const INERT = ['todo_write', 'get_command_or_subagent_output', 'kill_command_or_subagent'];
/** An `ask` rule beats every `allow` rule, so each call comes to Coppice's gate, reads included. */
const CONFIG = '[permission]\nask = ["*"]\n[shell_environment_policy]\nexclude = ["XAI_API_KEY"]\n';
const OFF = ['TELEMETRY_ENABLED', 'TELEMETRY_TRACE_UPLOAD', 'FEEDBACK_ENABLED', 'TURN_SUMMARY', 'MANAGED_MCPS_ENABLED']
  .concat(['CLAUDE', 'CURSOR'].flatMap((vendor) => [`${vendor}_HOOKS_ENABLED`, `${vendor}_MCPS_ENABLED`]))
  .map((name) => [`GROK_${name}`, '0']);

interface Update {
  sessionUpdate: string;
  toolCallId: string;
  title?: string;
  rawInput?: { description?: string; background?: boolean };
  child_session_id: string;
  description: string;
  subagent_type: string;
  model?: string;
  status: string;
  output?: string;
  error?: string;
  will_wake?: boolean;
  prompt_id: string;
  stop_reason: string;
  usage?: MessagesUsage;
}

const toolName = ({ _meta, title }: Pick<ToolCallUpdate, '_meta' | 'title'>): string =>
  (_meta?.['x.ai/tool'] as { name?: string } | undefined)?.name ?? title ?? 'tool';

/** Grok's own notifications, which carry its sub-agents, usage and unprompted turns. */
function extensionFor(emit: Emit, turns: OpenTurns) {
  /** Calls whose sub-agent has not been announced. Only the description links the two. */
  const spawns: { id: string; description?: string; background: boolean }[] = [];
  /** The turns that Grok has begun by itself. */
  const unprompted = new Set<string>();
  return (method: string, params: { sessionId: string; update?: Update; runningPromptId?: string }): undefined => {
    const { sessionId: agent, update } = params;
    const { runningPromptId: running = '' } = params;
    if (method === '_x.ai/queue/changed' && /^[a-z]+-completed-/.test(running) && !unprompted.has(running)) {
      unprompted.add(running);
      turns.begin();
      emit({ type: 'pending', more: false });
    }
    if (update?.sessionUpdate === 'tool_call' && toolName(update) === 'spawn_subagent') {
      const { description, background = true } = update.rawInput ?? {};
      spawns.push({ id: update.toolCallId, description, background });
    } else if (update?.sessionUpdate === 'subagent_spawned') {
      const { child_session_id: id, description: name, subagent_type: role, model } = update;
      const index = spawns.findIndex(({ description }) => description === name);
      const [call] = index < 0 ? [] : spawns.splice(index, 1);
      emit({ type: 'child', agent, id, call: call?.id, name, role, model, background: call?.background });
    } else if (update?.sessionUpdate === 'subagent_finished') {
      const { child_session_id: child, status, output: result, error: detail } = update;
      if (update.will_wake) emit({ type: 'pending', more: true });
      if (status === 'completed') emit({ type: 'end', agent: child, state: status, result });
      else
        emit({
          type: 'end',
          agent: child,
          ...(status === 'cancelled' ? { state: 'stopped' } : { state: 'failed', detail }),
        });
    } else if (update?.sessionUpdate === 'response_completed' && update.usage) {
      emit({ type: 'usage', agent, tokens: toTokens(update.usage) });
    } else if (update?.sessionUpdate === 'turn_completed' && unprompted.has(update.prompt_id)) {
      turns.end(toEnd(update.stop_reason));
    }
  };
}

const toCall = (call: ToolCallUpdate): EngineCall => translate(TOOLS, call.toolCallId, toolName(call), call.rawInput);

/** Its launcher unpacks the program on first use, and would keep to an older one that is already there. */
function findProgram({ require, stateFolder }: DriverContext): [string, ...string[]] {
  const manifest = require.resolve('@xai-official/grok/package.json');
  const unpacked = join(stateFolder, 'bin', `grok-${require(manifest).version}`);
  if (existsSync(unpacked)) return [unpacked];
  rmSync(join(stateFolder, 'bin', 'grok'), { force: true });
  return [process.execPath, join(dirname(manifest), 'bin', 'grok')];
}

export const openGrok: Open = async (host) => {
  const { key, baseUrl, urlSource } = host.endpoint('xai');
  host.stateFile('config.toml', CONFIG);
  const [program, ...args] = findProgram(host);
  const child = host.spawn(program, [...args, '--permission-mode', 'default', 'agent', '--no-leader', 'stdio'], {
    ...Object.fromEntries(OFF),
    GROK_HOME: host.stateFolder,
    GROK_DISABLE_AUTOUPDATER: '1',
    GROK_SUBAGENTS: host.depth > 0 ? '1' : '0',
    XAI_API_KEY: key,
    GROK_MODELS_BASE_URL: urlSource && baseUrl,
    GROK_DEFAULT_MODEL: host.model,
  });
  const turns = new OpenTurns(host.emit);
  return openAcp(host, child, {
    extension: extensionFor(host.emit, turns),
    toCall,
    inert: INERT,
    turns,
    // A leading slash would make it one of Grok's own commands.
    plain: (prompt) => withoutMentions(prompt, host.folder).replace(/^\s*\//, 'Message: $&'),
    refusal: ({ input: { prompt } }) =>
      typeof prompt === 'string' && withoutMentions(prompt, host.folder) !== prompt
        ? 'Refused: name files in a prompt without "@".'
        : undefined,
    stop: (rpc, subagentId) => rpc.request('_x.ai/subagent/cancel', { subagentId }),
  });
};
