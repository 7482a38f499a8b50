import type { FailureKind, ModelRequest, Reply, ReplyFailure, ReplyListener } from '../../models/types.ts';
import type { FailReason } from '../../protocol/agent.ts';
import { type Finish, type Model, totalTokens, type Usage } from '../../protocol/model.ts';
import type { Sent } from '../../protocol/record.ts';
import { offeredEffort } from '../launch/choose-model.ts';
import type { Run } from '../run/run.ts';
import { Failure } from '../seam/errors.ts';

const REASONS: Partial<Record<FailureKind, FailReason>> = {
  out_of_funds: 'out_of_funds',
  overflow: 'overflow',
  stalled: 'stalled',
};
const LARGEST_OUTPUT = 64_000;

/** A model call that failed. The loop may yet find a way round it. */
export class ModelFailure extends Failure {
  constructor(readonly failure: ReplyFailure) {
    super(REASONS[failure.kind] ?? 'error', failure.message);
  }
}

interface ModelCall
  extends Pick<ModelRequest, 'prefix' | 'messages'>,
    Pick<ReplyListener, 'delta' | 'unshown' | 'block'> {
  model: Model;
  inputTokens: number;
  purpose?: 'compaction';
  whole?: true;
  /** An attempt is over, and is about to be closed by a step. */
  attemptEnded(last: boolean): void;
}

/** One model call: within the budget, holding a slot, and on record as a step for each attempt. */
export async function callModel(run: Run, call: ModelCall): Promise<Reply> {
  const { chat, agent } = run;
  const { model, prefix, messages, inputTokens, purpose, whole } = call;
  const upTo = run.state.last?.id ?? 0;
  await run.committed();
  const left = model.contextWindow - inputTokens;
  // The margin for a low estimate must not take all the room that a large window keeps for the reply.
  const room = Math.floor(left - Math.min(inputTokens * 0.05, left / 2));
  const reserved = await chat.budget.reserve(run, model, {
    input: inputTokens,
    maxOutput: Math.max(256, Math.min(model.maxOutput, LARGEST_OUTPUT, room)),
    closing: Boolean(run.state.closing),
    takesAll: !run.state.closing && (run.state.lastStep?.finish === 'length' || purpose === 'compaction'),
  });
  if (typeof reserved === 'string') throw new Failure('budget', reserved);
  const { maxOutput, stands, release } = reserved;

  let startedAt = 0;
  let sent: Sent | undefined;
  const record = (finish: Finish, usage: Usage, last: boolean, refusal?: string): void => {
    call.attemptEnded(last);
    run.append({ kind: 'step', finish, model: model.ref, usage, startedAt, purpose, sent, refusal });
    sent = undefined;
    chat.budget.charge(run, usage);
    startedAt = Date.now();
  };
  const listener: ReplyListener = {
    sent({ host, wire, crc, without }) {
      startedAt = Date.now(); // Until now it was waiting for the endpoint.
      const fast = request.speed === 'fast' || undefined;
      const window = model.contextWindow;
      if (!agent.untraced) sent = { host, wire, crc, without, upTo, maxOutput, window, effort, fast, whole };
    },
    adapted: (note) => chat.unlessHalted(() => run.warnOnce(note)),
    delta: call.delta,
    unshown: call.unshown,
    block: (block) => chat.unlessHalted(() => call.block(block)),
    retry: (cause, usage) =>
      chat.unlessHalted(() => {
        record('broken', usage, false);
        run.append({ kind: 'note', text: `Trying again: ${cause}` });
        // Begun afresh, the call must reserve again.
        if (totalTokens(usage) > 0 && !stands()) run.abortReply('restart');
      }),
    pause: (pause, over) => run.pausing(pause, over),
  };
  // A fallback model may offer other levels.
  const effort = model.ref === agent.model ? agent.effort : offeredEffort(model, agent.effort);
  const request = { agent: agent.id, model, effort, speed: agent.speed, prefix, messages, maxOutput, inputTokens };

  try {
    const reply = await run.working(() => {
      startedAt = Date.now();
      return chat.services.models.reply(request, listener, run.signal, () => chat.settings());
    });
    record(reply.finish, reply.usage, true, reply.refusal);
    return reply;
  } finally {
    release();
  }
}
