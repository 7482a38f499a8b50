import { join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { fromRuntime } from '../../runtime/index.ts';
import { credentialsIn } from '../../settings/credentials.ts';
import { Rpc } from '../rpc.ts';
import type { DriverContext, Open } from '../types.ts';
import { CodexMapper, type Notification, unwrapped } from './mapper.ts';
import { sandboxConfig } from './sandbox.ts';

const OFF = [
  'check_for_update_on_startup',
  'analytics.enabled',
  'feedback.enabled',
  'features.plugins',
  'features.apps',
];
const KEY_VARIABLE = 'ENGINE_API_KEY';
/** How soon a sub-agent that waits can see that one beneath it was stopped. Codex allows an hour. */
const LONGEST_WAIT_MS = 120_000;

const toInput = (text: string) => [{ type: 'text', text, text_elements: [] }];

function buildConfig({ endpoint, depth, mode, folder }: DriverContext): string[] {
  const { key, baseUrl } = endpoint('openai');
  if (key && credentialsIn(baseUrl).length > 0) {
    throw new UserError(
      "OpenAI's address holds a password, which other users could read on Codex's command line. Use one without it.",
    );
  }
  const provider = `{name="OpenAI",base_url=${JSON.stringify(baseUrl)},wire_api="responses",env_key="${KEY_VARIABLE}"}`;
  return [
    ...OFF.map((name) => `${name}=false`),
    ...['otel.exporter="none"', 'otel.metrics_exporter="none"', `shell_environment_policy.exclude=["${KEY_VARIABLE}"]`],
    // Codex would otherwise trust a folder that it may write in, and load that folder's own settings.
    `projects={${JSON.stringify(folder)}={trust_level="untrusted"}}`,
    // Its newest models ignore `max_depth`, so the importer stops those that are too deep.
    depth > 0 ? `agents.max_depth=${depth}` : 'agents.enabled=false',
    `features.multi_agent_v2.max_wait_timeout_ms=${LONGEST_WAIT_MS}`,
    // A search never comes to the gate.
    ...(mode === 'full' ? [] : ['web_search="disabled"']),
    // With no key it uses its own sign-in.
    ...(key ? ['model_provider="coppice"', `model_providers.coppice=${provider}`] : []),
  ];
}

export const openCodex: Open = async (host) => {
  const program = host.require.resolve('@openai/codex/bin/codex.js');
  const args = [
    program,
    'app-server',
    ...[...buildConfig(host), ...sandboxConfig(host, join(program, '../../..'))].flatMap((setting) => ['-c', setting]),
  ];
  const env = { CODEX_HOME: host.stateFolder, [KEY_VARIABLE]: host.endpoint('openai').key };
  const mapper = new CodexMapper(host.emit);

  async function decide({
    threadId: agent,
    itemId: id,
    command,
  }: {
    threadId: string;
    itemId: string;
    command?: string;
  }) {
    const call = command ? { tool: 'bash', input: { command: unwrapped(command) } } : mapper.calls.get(id);
    const refusal = await host.permit({ tool: 'unreported', input: {}, ...call, id, agent });
    return { decision: refusal ? 'decline' : 'accept' };
  }

  const rpc = new Rpc(host.spawn(process.execPath, args, env), host, (method, params) => {
    if (/^item\/(commandExecution|fileChange)\/requestApproval$/.test(method)) return decide(params);
    // A standing grant would take later calls past the gate.
    if (method === 'item/permissions/requestApproval') return { permissions: {} };
    if (method === 'mcpServer/elicitation/request') return { action: 'decline' };
    return mapper.take(method, params as Notification);
  });
  await rpc.request('initialize', { clientInfo: { name: 'coppice', version: '1' } });
  rpc.notify('initialized', {});
  const { thread, model } = await rpc.request<{ thread: { id: string }; model: string }>(
    host.session ? 'thread/resume' : 'thread/start',
    {
      ...(host.session && { threadId: host.session, excludeTurns: true }),
      cwd: host.folder,
      model: host.model,
      developerInstructions: host.instructions || undefined,
      approvalPolicy: 'on-request',
      approvalsReviewer: 'user',
    },
  );
  host.emit({ type: 'model', id: model });
  host.emit({ type: 'session', id: thread.id });
  const interrupt = async (threadId: string) =>
    rpc.request('turn/interrupt', { threadId, turnId: await mapper.awaitTurn(threadId) });

  /** On Codex's newest models a stop does not end the parent's wait, and only the top agent can be told of it. */
  async function stop(child: string): Promise<void> {
    await interrupt(child);
    const path = mapper.paths.get(child);
    const expectedTurnId = mapper.turns.get(thread.id);
    if (!path || !expectedTurnId) return;
    const input = toInput(fromRuntime(`The sub-agent ${path} has been stopped.`));
    await rpc.request('turn/steer', { threadId: thread.id, expectedTurnId, input }).catch(() => {}); // The turn is over.
  }

  return {
    remembers: Boolean(host.session),
    wakes: false,
    send: (text) => rpc.request('turn/start', { threadId: thread.id, effort: host.effort, input: toInput(text) }),
    interrupt: async () => mapper.turns.has(thread.id) && interrupt(thread.id),
    stop,
    close: () => rpc.close(),
  };
};
