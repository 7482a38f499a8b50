import { PassThrough } from 'node:stream';
import { translate } from '../translate.ts';
import type { Driver, DriverContext, Open } from '../types.ts';
import { ClaudeMapper, type Message, TOOLS } from './mapper.ts';

interface Sdk {
  query(request: object): AsyncIterable<Message> & {
    interrupt(): Promise<unknown>;
    stopTask(id: string): Promise<unknown>;
  };
}

const INERT = ['TodoWrite', 'TaskStop'];
const QUIET = [
  'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
  'DISABLE_TELEMETRY',
  'DISABLE_ERROR_REPORTING',
  'DISABLE_AUTOUPDATER',
];
/** Claude allows reads and some commands by itself, unless a hook has it ask. */
const ALWAYS_ASK = { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'ask' } };

export const openClaude: Open = async (host) => {
  const endpoint = host.keyedEndpoint('anthropic');
  return open(host, host.model, { ANTHROPIC_BASE_URL: endpoint.baseUrl, ANTHROPIC_API_KEY: endpoint.key });
};

export const openDeepSeek: Open = async (host) => {
  const endpoint = host.keyedEndpoint('deepseek');
  const model = host.model ?? 'deepseek-v4-pro';
  return open(host, model, {
    ANTHROPIC_BASE_URL: `${endpoint.baseUrl.replace(/(\/v1)?\/*$/, '')}/anthropic`,
    ANTHROPIC_API_KEY: endpoint.key,
    ...Object.fromEntries(['OPUS', 'SONNET', 'FABLE'].map((alias) => [`ANTHROPIC_DEFAULT_${alias}_MODEL`, model])),
    ANTHROPIC_DEFAULT_HAIKU_MODEL: 'deepseek-flash',
  });
};

function open(host: DriverContext, model: string | undefined, provider: Record<string, string>): Driver {
  const sdk: Sdk = host.require('@anthropic-ai/claude-agent-sdk');
  const prompts = new PassThrough({ objectMode: true });
  // Inherited variables could send the work to another provider than the one that was chosen.
  const inherited = Object.entries(host.env).filter(([name]) => !/^(ANTHROPIC_|CLAUDE_CODE_|CLAUDECODE$)/.test(name));
  const env = {
    ...Object.fromEntries([...inherited, ...QUIET.map((name) => [name, '1'])]),
    CLAUDE_ENV_FILE: host.stateFile('before-commands.sh', 'unset ANTHROPIC_API_KEY\n'),
    ...provider,
    CLAUDE_CONFIG_DIR: host.stateFolder,
    CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: '1',
  };
  const query = sdk.query({
    prompt: prompts,
    options: {
      cwd: host.folder,
      env,
      model,
      effort: host.effort,
      resume: host.session,
      settingSources: [],
      strictMcpConfig: true,
      permissionMode: 'default',
      verbatimPrompts: true,
      includePartialMessages: true,
      forwardSubagentText: true,
      perTaskStopAffordance: true,
      systemPrompt: { type: 'preset', preset: 'claude_code', append: host.instructions },
      tools: [...Object.keys(TOOLS), ...INERT].filter((name) => name !== 'Agent' || host.depth > 0),
      hooks: { PreToolUse: [{ hooks: [async () => ALWAYS_ASK] }] },
      async canUseTool(name: string, input: object, { toolUseID, agentID }: { toolUseID: string; agentID?: string }) {
        host.heard({ canUseTool: [name, input, { toolUseID, agentID }] });
        const call = translate(TOOLS, toolUseID, name, input);
        const message = await host.permit({ ...call, agent: agentID, inert: INERT.includes(name) });
        return message ? { behavior: 'deny', message } : { behavior: 'allow', updatedInput: input };
      },
      spawnClaudeCodeProcess(options: { command: string; args: string[]; env: NodeJS.ProcessEnv }) {
        const dropped = Object.fromEntries(Object.keys(host.env).map((name) => [name, undefined]));
        return host.spawn(options.command, options.args, { ...dropped, ...options.env });
      },
    },
  });
  const mapper = new ClaudeMapper(host.emit, host.charged);
  async function read(): Promise<void> {
    for await (const message of query) {
      host.heard(message);
      mapper.take(message);
    }
  }
  read().catch(host.fail);
  return {
    remembers: Boolean(host.session),
    wakes: true,
    send: async (content) =>
      prompts.write({ type: 'user', message: { role: 'user', content }, parent_tool_use_id: null }),
    interrupt: () => query.interrupt(),
    stop(child) {
      host.trace({ sent: { method: 'stopTask', child } });
      return query.stopTask(child);
    },
    close: async () => prompts.end(),
  };
}
