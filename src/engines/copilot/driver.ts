import type { ChildProcess } from 'node:child_process';
import { isUsable } from '../../models/endpoints.ts';
import { UserError } from '../../protocol/errors.ts';
import type { DriverContext, Open } from '../types.ts';
import { CopilotMapper, type SessionEvent, toCall } from './mapper.ts';

interface Session {
  sessionId: string;
  send(message: { prompt: string }): Promise<unknown>;
  abort(): Promise<unknown>;
  rpc: { tasks: { cancel(task: { id: string }): Promise<{ cancelled: boolean }> } };
}

interface Client {
  start(): Promise<void>;
  stop(): Promise<unknown>;
  createSession(config: object): Promise<Session>;
  resumeSession(id: string, config: object): Promise<Session>;
}

interface Permission {
  kind: string;
  toolCallId?: string;
  toolName?: string;
  toolArgs?: unknown;
}

const INERT = ['read_bash', 'stop_bash', 'list_bash', 'read_agent', 'list_agents', 'report_intent', 'update_todo'];
const EXCLUDED = ['run_dynamic_workflow', 'dynamic_workflows_manage', 'write_agent', 'sql', 'skill'];

/** `PROVIDER/ID` runs on the user's own key for that provider. A bare id runs on their GitHub sign-in. */
function chooseModel(host: DriverContext): { model?: string; provider?: object } {
  const [name = '', ...id] = host.model?.split('/') ?? [];
  if (id.length === 0) return { model: host.model };
  const endpoint = host.endpoint(name);
  const { wire, baseUrl, key: apiKey } = endpoint;
  if (!isUsable(endpoint)) throw new UserError(`The provider "${name}" is not connected.`);
  if (wire === 'gemini' || wire === 'ollama') throw new UserError(`It cannot speak to ${name} (the ${wire} wire).`);
  const speech =
    wire === 'anthropic' ? { type: wire } : { type: 'openai', wireApi: wire === 'chat' ? 'completions' : wire };
  return { model: id.join('/'), provider: { ...speech, baseUrl, apiKey } };
}

/** The SDK takes another program only in place of its own, whose path only this private field tells. */
function startThrough(client: Client, [program, ...args]: string[]): void {
  let isResolved = false;
  Object.defineProperty(client, 'resolvedCliPath', {
    get: () => (isResolved ? program : undefined),
    set(path: string) {
      isResolved = true;
      Object.assign(client, { connectionExtraArgs: [...args, path] });
    },
  });
}

export const openCopilot: Open = async (host) => {
  const { model, provider } = chooseModel(host);
  const quiet = {
    COPILOT_TELEMETRY_DISABLED: 'true',
    COPILOT_AUTO_UPDATE: 'false',
    ...(provider && { COPILOT_OFFLINE: 'true' }),
  };
  const client: Client = new (host.require('@github/copilot-sdk').CopilotClient)({
    workingDirectory: host.folder,
    baseDirectory: host.stateFolder,
    useLoggedInUser: !provider,
    logLevel: 'none',
    env: { ...host.env, ...quiet },
  });
  // The SDK starts the process itself, and only this private field, of a pinned version, names it.
  let started: ChildProcess | null = null;
  Object.defineProperty(client, 'cliProcess', {
    get: () => started,
    set(child: ChildProcess | null) {
      started = child;
      if (child) host.adopt(child);
    },
  });
  if (host.wrapper.length > 0) startThrough(client, host.wrapper);
  await client.start();
  const mapper = new CopilotMapper(host.emit);
  const config = {
    model,
    provider,
    workingDirectory: host.folder,
    streaming: true,
    includeSubAgentStreamingEvents: true,
    enableSessionTelemetry: false,
    enableConfigDiscovery: false,
    enableFileHooks: false,
    enableSkills: false,
    skipCustomInstructions: true,
    systemMessage: { mode: 'append', content: host.instructions },
    excludedTools: host.depth > 0 ? EXCLUDED : [...EXCLUDED, 'task'],
    // Copilot allows reads and some commands by itself, unless a hook has it ask.
    hooks: { onPreToolUse: () => ({ permissionDecision: 'ask' }) },
    async onPermissionRequest(permission: Permission) {
      host.heard({ permission });
      const { kind, toolCallId: id = kind, toolName = kind, toolArgs = permission } = permission;
      const feedback = await host.permit({ ...toCall(id, toolName, toolArgs), inert: INERT.includes(toolName) });
      return feedback ? { kind: 'reject', feedback } : { kind: 'approve-once' };
    },
    onEvent(event: SessionEvent) {
      host.heard(event);
      mapper.take(event);
    },
  };
  const session = await (host.session ? client.resumeSession(host.session, config) : client.createSession(config));
  host.emit({ type: 'session', id: session.sessionId });
  return {
    remembers: Boolean(host.session),
    wakes: true,
    send: (prompt) => session.send({ prompt }),
    interrupt: () => session.abort(),
    async stop(id) {
      host.trace({ sent: { method: 'tasks.cancel', id } });
      if (!(await session.rpc.tasks.cancel({ id })).cancelled) throw new Error('it has no such task');
    },
    close: () => client.stop(),
  };
};
