// Trims a real engine's trace to what `replay.cjs` needs, with nothing of the machine that it was made on.
import { writeFileSync } from 'node:fs';

const IDLE_TALK =
  /^(model\.|hook\.|permission\.|session\.(?!idle|error)|system\.|instruction\.|pending_|sandbox\.|user\.|subagent\.configured|assistant\.(streaming_delta|tool_call_delta|message_start|turn_end|reasoning$)|tool\.execution_partial|account\/|remoteControl|thread\/(status|started)|warning|configWarning|_x\.ai\/(?!session_notification|queue)|available_commands|tool_call_delta|\w+_interaction|interaction_|session_(info|summary)|status$|thinking_tokens|task_(progress|updated)|background_tasks)/;
const BULK = new Set(
  `uuid timestamp written_at emittedAtMs startedAtMs completedAtMs jsonrpc ephemeral slash_commands terminal_slash_commands skills plugins
  agents tools mcp_servers memory_paths messaging_socket_path output_file tool_use_result tool_result_meta signature toolTelemetry
  toolRequests detailedContent contents copilotUsage environments codexHome userAgent models configOptions authMethods runningText entries
  items instructionSources subagent_stats interactionId request_id user_message_uuid user_message_uuids scratchpad_path capabilities output_style
  fast_mode_state fast_mode_disabled_reason additional_directories original_cwd analytics_disabled product_feedback_disabled permission_denials
  api_message_id thinking_display run_id task_description cache_creation server_tool_use output_tokens_details iterations service_tier inference_geo
  wire_tool_inputs wire_ingest_context originatingMessageId causalDependencies ownerNativeSessionId apiCallId rte accounting commandActions
  availableDecisions proposedExecpolicyAmendment rootTurnId itemsView startedAt completedAt durationMs agentAddress attempt_id`.split(
    /\s+/,
  ),
);

function trimmed(this: { data?: object }, key, value) {
  if (BULK.has(key) || value === null) return undefined;
  if (key === '_meta') return value['x.ai/tool'] && { 'x.ai/tool': { name: value['x.ai/tool'].name } };
  if (key === 'parentId' && this.data) return undefined;
  if (key === 'thread') return { id: value.id };
  return typeof value === 'string' ? value.slice(0, 160) : value;
}

export function saveRecording(engine, name, trace, { root, workspace }) {
  const ids = new Map();
  const short = (id) => ids.get(id) ?? ids.set(id, `id-${ids.size + 1}`).get(id);
  const plain = trace
    .replaceAll(workspace, '/WORKSPACE')
    .replaceAll(root, '/ROOT')
    .replaceAll(root.replaceAll('/', '-'), '-ROOT')
    .replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, short);
  const lines = plain
    .trim()
    .split('\n')
    .flatMap((line) => {
      const { heard, sent } = JSON.parse(line);
      if (sent) return [{ sent: sent.method ?? 'answer' }];
      const names = [heard.method, heard.type, heard.subtype, heard.params?.update?.sessionUpdate];
      const isFiller =
        /^(content_block_(start|stop)|message_stop)$/.test(heard.event?.type) || heard.state === 'requires_action';
      return isFiller || names.some((each) => IDLE_TALK.test(each ?? '')) ? [] : [{ heard }];
    });
  const text = lines.map((line) => `${JSON.stringify(line, trimmed)}\n`).join('');
  writeFileSync(new URL(`recordings/${engine}-${name}.jsonl`, import.meta.url), text);
}
