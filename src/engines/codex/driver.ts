import { join } from 'node:path';
import { Rpc } from '../rpc.ts';
import type { Host, Open } from '../types.ts';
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

function configOf({ endpoint, depth, mode, folder }: Host): string[] {
  const { key, baseUrl } = endpoint('openai');
  const provider = `{name="OpenAI",base_url=${JSON.stringify(baseUrl)},wire_api="responses",env_key="${KEY_VARIABLE}"}`;
  return [
    ...OFF.map((name) => `${name}=false`),
    ...['otel.exporter="none"', 'otel.metrics_exporter="none"', `shell_environment_policy.exclude=["${KEY_VARIABLE}"]`],
    // Codex would otherwise trust a folder that it may write in, and load that folder's own settings.
    `projects={${JSON.stringify(folder)}={trust_level="untrusted"}}`,
    depth > 0 ? `agents.max_depth=${depth}` : 'features.multi_agent=false',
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
    ...[...configOf(host), ...sandboxConfig(host, join(program, '../../..'))].flatMap((setting) => ['-c', setting]),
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
  const stop = (threadId: string) =>
    rpc.request('turn/interrupt', { threadId, turnId: mapper.turns.get(threadId) ?? '' });
  return {
    remembers: Boolean(host.session),
    wakes: false,
    send: (text) =>
      rpc.request('turn/start', {
        threadId: thread.id,
        effort: host.effort,
        input: [{ type: 'text', text, text_elements: [] }],
      }),
    interrupt: async () => mapper.turns.has(thread.id) && stop(thread.id),
    stop,
    close: () => rpc.close(),
  };
};
