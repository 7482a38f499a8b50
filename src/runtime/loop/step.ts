import type { Reply } from '../../models/types.ts';
import type { Block, Model } from '../../protocol/model.ts';
import { Calls } from '../calls/calls.ts';
import type { Run } from '../run/run.ts';
import type { Context } from './context.ts';
import { callModel } from './model-call.ts';

const HELD_KEY = 'Not run: it held a provider key, which no tool may be given.';

/** One reply and the calls that it makes. Each call starts as soon as it is whole and committed. */
export async function step(run: Run, context: Context, model: Model): Promise<Reply> {
  const { session, agent } = run;
  const calls = new Calls(run);
  const messages = context.seal();
  const inputTokens = context.tokens();
  Object.assign(agent, { contextTokens: inputTokens, contextWindow: model.contextWindow });

  const store = (block: Block): void => {
    if (run.draft?.kind === block.kind) run.draft = undefined;
    const entry = run.append(block);
    if (entry.kind !== 'call') return;
    // Run as it was stored, it would write the mask where the key was meant.
    const wasMasked = block.kind === 'call' && block.input !== entry.input;
    calls.start(entry, wasMasked ? HELD_KEY : undefined);
  };

  let reply: Reply | undefined;
  try {
    reply = await callModel(run, {
      model,
      prefix: session.prefixes.get(context.prefixId),
      messages,
      inputTokens,
      block: store,
      delta(kind, text) {
        if (run.draft?.kind === kind) run.draft.text += text;
        else run.draft = { kind, text };
        session.services.onDelta(agent.id);
      },
      attemptEnded() {
        // Text that was cut short is partial work.
        if (run.draft?.kind === 'text') store(run.draft);
        run.draft = undefined;
      },
    });
    agent.contextTokens = context.tokens();
    return reply;
  } finally {
    await calls.finish(reply?.finish === 'refused');
  }
}
