import { useState } from 'react';
import type { Choices } from '../composer/choices.ts';
import { Input, Textarea } from '../ui/Input.tsx';

interface Props {
  value: Choices;
  onChange(change: Choices): void;
}

/** What is being typed is the field's own until it is left, and is saved then. */
function GoalFields({ value, onChange }: Props) {
  const [checks, setChecks] = useState<string>();
  const [rounds, setRounds] = useState<string>();
  function saveChecks(): void {
    if (checks !== undefined) onChange({ 'goal.verify': checks.split('\n').flatMap((line) => line.trim() || []) });
  }
  function saveRounds(): void {
    const count = Number(rounds);
    if (Number.isSafeInteger(count) && count > 0) onChange({ 'goal.rounds': count });
    else setRounds(undefined);
  }
  return (
    <div className="flex items-start gap-2 border-b px-3.5 py-2.5">
      <span className="shrink-0 pt-1.5 text-soft max-md:hidden">Checks</span>
      <Textarea
        aria-label="Checks, one command a line"
        placeholder="npm test (one command a line)"
        spellCheck={false}
        autoCapitalize="off"
        value={checks ?? value['goal.verify']?.join('\n') ?? ''}
        onChange={({ target }) => setChecks(target.value)}
        onBlur={saveChecks}
        className="max-h-28 min-h-8 flex-1 font-mono text-xs leading-4.5 pointer-coarse:text-lg"
      />
      <span className="shrink-0 pt-1.5 pl-1 text-soft">Rounds</span>
      <Input
        aria-label="Rounds"
        inputMode="numeric"
        value={rounds ?? value['goal.rounds'] ?? ''}
        onChange={({ target }) => setRounds(target.value)}
        onBlur={saveRounds}
        className="w-14 tabular-nums"
      />
    </div>
  );
}

/** What the chosen mode needs besides the message. It stands at the top of the composer. */
export function ModeFields(props: Props) {
  return props.value.mode === 'goal' ? <GoalFields {...props} /> : null;
}
