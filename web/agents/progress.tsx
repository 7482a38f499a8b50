import { type Agent, currentStep } from '../../src/protocol/agent.ts';
import { plural } from '../../src/protocol/format.ts';
import { useDraft } from '../data/index.ts';
import { explain } from './status.ts';

const TAIL_CHARS = 200;

/** The sentence that is being written. Unlike a tail of fixed length, it stands still while it grows. */
function Writing({ agent: { id, usage } }: { agent: Agent }) {
  const draft = useDraft(id);
  if (draft?.kind === 'thought') return 'Thinking…';
  const sentences = draft?.text
    .slice(-TAIL_CHARS)
    .trim()
    .toWellFormed()
    .split(/(?<=[.!?])\s+|\n+/);
  return sentences?.at(-1) || (usage.modelCalls > 0 ? 'Working…' : 'Starting…');
}

/** What it is doing or waiting for, or why it did not complete. Until it has stored a step, that is its draft. */
export function Doing({ agent }: { agent: Agent }) {
  return agent.state === 'running' ? currentStep(agent) || <Writing agent={agent} /> : explain(agent);
}

/** Such as `3 steps · Read index.ts`. */
export function Progress({ agent }: { agent: Agent }) {
  return (
    <>
      {agent.toolCalls > 0 && `${plural(agent.toolCalls, 'step')} · `}
      <Doing agent={agent} />
    </>
  );
}
