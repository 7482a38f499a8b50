import { useState } from 'react';
import type { Choices } from '../composer/choices.ts';
import { Input, Textarea } from '../ui/Input.tsx';

interface Props {
  value: Choices;
  onChange(change: Choices): void;
  /** Called when the user leaves a field. */
  onBlur?(): void;
}

/** Each key changes the value. A field shows its text as typed, blank lines and all, until it is left. */
function GoalFields({ value, onChange, onBlur }: Props) {
  const [checks, setChecks] = useState<string>();
  const [rounds, setRounds] = useState<string>();
  function changeChecks(text: string): void {
    setChecks(text);
    onChange({ 'goal.verify': text.split('\n').flatMap((line) => line.trim() || []) });
  }
  function changeRounds(text: string): void {
    if (!/^([1-9]\d{0,5})?$/.test(text)) return;
    setRounds(text);
    onChange({ 'goal.rounds': text ? Number(text) : undefined });
  }
  function leave(): void {
    setChecks(undefined);
    setRounds(undefined);
    onBlur?.();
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
        onChange={({ target }) => changeChecks(target.value)}
        onBlur={leave}
        className="max-h-28 min-h-8 flex-1 font-mono text-xs leading-4.5 pointer-coarse:text-lg"
      />
      <span className="shrink-0 pt-1.5 pl-1 text-soft">Rounds</span>
      <Input
        aria-label="Rounds"
        inputMode="numeric"
        value={rounds ?? value['goal.rounds'] ?? ''}
        onChange={({ target }) => changeRounds(target.value)}
        onBlur={leave}
        className="w-14 tabular-nums"
      />
    </div>
  );
}

/** What the chosen mode needs besides the message. It stands at the top of the composer. */
export function ModeFields(props: Props) {
  return props.value.mode === 'goal' ? <GoalFields {...props} /> : null;
}
