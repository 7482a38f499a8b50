import type { SessionNotification } from '@agentclientprotocol/sdk';
import { contentText } from '../translate.ts';
import type { Emit, End, Open } from '../types.ts';
import { openAcp, spawnConfigured } from './driver.ts';

const SET_UP =
  "To install it: curl https://cursor.com/install -fsS | bash && coppice config set acp.cursor.command '~/.local/bin/agent acp'";

interface Task {
  toolCallId: string;
  description: string;
  prompt: string;
  subagentType: string | { custom: string };
  model?: string;
}

/** Cursor tells of a sub-agent as a tool call and a `cursor/task`, in either order, and shows none of its steps. */
function extensionFor(emit: Emit) {
  const tasks = new Set<string>();
  const ends = new Map<string, End>();
  return (method: string, params: Task & SessionNotification & { plan: string }): unknown => {
    if (method === 'session/update' && params.update.sessionUpdate === 'tool_call_update') {
      const { toolCallId: id, status, content } = params.update;
      if (status !== 'completed' && status !== 'failed') return undefined;
      const result = contentText(content?.flatMap((part) => (part.type === 'content' ? [part.content] : [])));
      if (tasks.has(id)) emit({ type: 'end', agent: id, state: status, result });
      else ends.set(id, { state: status, result });
    }
    if (method === 'cursor/task') {
      const { toolCallId: id, description: name, prompt, subagentType: type, model } = params;
      const role = typeof type === 'string' ? type.replace('unspecified', '') : type?.custom;
      if (!tasks.has(id)) emit({ type: 'child', id, call: id, name, prompt, role, model, background: false });
      tasks.add(id);
      const end = ends.get(id);
      if (end) emit({ type: 'end', agent: id, ...end });
      return { outcome: { outcome: 'completed' } };
    }
    if (method === 'cursor/create_plan') {
      emit({ type: 'block', kind: 'text', text: params.plan });
      return { outcome: { outcome: 'accepted' } };
    }
    return method.startsWith('cursor/') ? { outcome: { outcome: 'cancelled' } } : undefined;
  };
}

export const openCursor: Open = async (host) =>
  openAcp(host, spawnConfigured(host, 'cursor', SET_UP), { extension: extensionFor(host.emit), model: host.model });
