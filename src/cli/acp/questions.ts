// A chat's approvals, put to the editor one at a time: an answer may settle those behind it.
import { resolve } from 'node:path';
import type {
  PermissionOption,
  RequestPermissionRequest,
  SendRequestOptions,
  ToolCall,
} from '@agentclientprotocol/sdk';
import type { App } from '../../app/types.ts';
import { ALL_EDITS, describeIdentical, offersAllEdits } from '../../protocol/approvals.ts';
import { type Answer, type Approval, isAllowed } from '../../protocol/chat.ts';
import { deferred } from '../../protocol/deferred.ts';
import { errorMessage } from '../../protocol/errors.ts';
import { clip, readArguments } from '../../protocol/format.ts';
import { allowRules, describeQuestion, describeSubject, howToAnswer } from '../text/questions.ts';
import { type Editor, textBlock } from './editor.ts';
import { diffsOf, kindOf, prose, titleOf, verbatim } from './tool-calls.ts';
import type { Transcript } from './transcript.ts';

type Choice = PermissionOption & { answer: Answer };

function choicesFor(approval: Approval, isTrusted: boolean): Choice[] {
  const { question } = approval;
  const rules = allowRules(approval).join(', ');
  const lasting = question.kind === 'consent' ? 'this model' : rules;
  const yes = { plan: 'Carry it out', budget: 'Top up', 'fan-out': 'Start them' }[question.kind as string];
  const always = (optionId: string, name: string, answer: Answer): Choice => ({
    optionId,
    name,
    kind: 'allow_always',
    answer,
  });
  return [
    { optionId: 'once', name: yes ?? 'Allow once', kind: 'allow_once', answer: { verdict: 'once' } },
    ...(lasting ? [always('chat', `Allow ${lasting} for this chat`, { verdict: 'chat' })] : []),
    ...(offersAllEdits(question) ? [always('edits', 'Allow all edits in this chat', ALL_EDITS)] : []),
    ...(rules && isTrusted ? [always('project', `Allow ${rules} for the project`, { verdict: 'project' })] : []),
    { optionId: 'deny', name: 'Deny', kind: 'reject_once', answer: { verdict: 'deny' } },
  ];
}

/** All that the user must see before answering. */
function describeRequest(approval: Approval, folder: string): Omit<ToolCall, 'toolCallId'> {
  const { question } = approval;
  if (question.kind === 'plan')
    return { title: 'Carry out this plan?', kind: 'switch_mode', content: [prose(question.plan)] };
  const inWords = verbatim(describeQuestion(approval).join('\n'));
  if (question.kind !== 'tool')
    return { title: `Allow ${describeSubject(approval)}?`, kind: 'other', content: [inWords] };
  const { intent, input, changes = [] } = question;
  const hasDiffs = changes.length > 0 && changes.every(({ patch }) => patch);
  const diffs = changes.flatMap(({ path, patch, change }) => diffsOf(resolve(folder, path), patch, change === 'added'));
  const asker = approval.path.length > 1 ? `${approval.path.at(-1)}: ` : '';
  const title =
    intent.tool === 'network' ? `Reach ${clip(intent.subject, 200)}` : titleOf({ tool: intent.tool, input });
  return {
    title: asker + title,
    name: intent.tool,
    kind: kindOf(intent.tool),
    rawInput: readArguments(input),
    content: hasDiffs ? [...diffs, ...(intent.warning ? [verbatim(intent.warning)] : [])] : [inWords],
  };
}

export class Questions {
  readonly #open = new Map<string, { approval: Approval; gone: AbortController }>();
  #isAsking = false;
  #askedInChat = deferred<true>();

  constructor(
    private readonly app: App,
    private readonly editor: Editor,
    private readonly transcript: Transcript,
    private readonly chat: { id: string; folder: string },
  ) {}

  /** Resolves when the agent has asked something that only the user's next prompt can answer. */
  nextInChat(): Promise<true> {
    return this.#askedInChat.promise;
  }

  take(approval: Approval): void {
    const { id, answer } = approval;
    if (answer) {
      this.#open.get(id)?.gone.abort(answer);
      this.#open.delete(id);
    } else if (!this.#open.has(id)) {
      this.#open.set(id, { approval, gone: new AbortController() });
      if (!this.#isAsking) void this.#askAll();
    }
  }

  close(): void {
    for (const { gone } of this.#open.values()) gone.abort();
    this.#open.clear();
  }

  async #askAll(): Promise<void> {
    const { app, editor, chat } = this;
    this.#isAsking = true;
    // So that the requests of one commit are all known.
    await Promise.resolve();
    // A Map's iterator also visits what is added meanwhile, and skips what is deleted.
    for (const [id, { approval, gone }] of this.#open) {
      try {
        const isWaiting = (): boolean => !gone.signal.aborted && !app.store.approvals.get(id)?.answer;
        const answer =
          isWaiting() && (await this.#ask(approval, { cancellationSignal: gone.signal, stopWaitingOnCancel: true }));
        if (answer && isWaiting()) await app.command(approval.chatId, { type: 'answer', approval: id, answer });
      } catch (error) {
        if (!gone.signal.aborted) editor.note(chat.id, `${errorMessage(error)} ${howToAnswer(approval)}`, true);
      }
      this.#open.delete(id);
    }
    this.#isAsking = false;
  }

  #ask(approval: Approval, options: SendRequestOptions): Promise<Answer | undefined> {
    const { question } = approval;
    return question.kind === 'question'
      ? this.#askInWords(question.question, options)
      : this.#askPermission(approval, options);
  }

  async #askPermission(approval: Approval, options: SendRequestOptions): Promise<Answer> {
    const { app, editor, transcript, chat } = this;
    const sessionId = transcript.agents.sessionOf(approval.agentId);
    const call = app.store.approvals.callOf(approval.id);
    const isShown = transcript.isOpen(call);
    const toolCall = { toolCallId: isShown ? String(call) : approval.id, ...describeRequest(approval, chat.folder) };
    const identical = describeIdentical(
      approval,
      Array.from(this.#open.values(), (each) => each.approval),
    );
    if (identical) toolCall.content?.push(prose(`${identical}.`));
    if (!isShown) editor.send(sessionId, { sessionUpdate: 'tool_call', ...toolCall, status: 'pending' });
    const choices = choicesFor(approval, app.settings(chat.folder).trusted);
    let answer: Answer = { verdict: 'deny' };
    try {
      const request: RequestPermissionRequest = {
        sessionId,
        toolCall,
        options: choices.map(({ answer: _, ...option }) => option),
      };
      const { outcome } = await editor.client.request('session/request_permission', request, options);
      answer =
        choices.find(({ optionId }) => outcome.outcome === 'selected' && optionId === outcome.optionId)?.answer ??
        answer;
      return answer;
    } finally {
      const status = isAllowed(app.store.approvals.get(approval.id)?.answer ?? answer) ? 'completed' : 'failed';
      if (!isShown) editor.send(sessionId, { sessionUpdate: 'tool_call_update', toolCallId: approval.id, status });
    }
  }

  /** Without a form, the question ends the editor's turn while the agent waits, and the next prompt is its answer. */
  async #askInWords(message: string, options: SendRequestOptions): Promise<Answer | undefined> {
    const { editor, chat } = this;
    if (!editor.capabilities.elicitation?.form) {
      editor.send(chat.id, { sessionUpdate: 'agent_message_chunk', content: textBlock(message) });
      this.#askedInChat.resolve(true);
      this.#askedInChat = deferred();
      return undefined;
    }
    const requestedSchema = {
      type: 'object',
      properties: { answer: { type: 'string', title: 'Answer' } },
      required: ['answer'],
    };
    const request = { sessionId: chat.id, mode: 'form', message, requestedSchema };
    const { content } = await editor.client.request<{ content?: { answer?: unknown } }>(
      'elicitation/create',
      request,
      options,
    );
    const reply = String(content?.answer ?? '').trim();
    return reply ? { verdict: 'once', reply } : { verdict: 'deny' };
  }
}
