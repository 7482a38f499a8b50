import { useState } from 'react';
import { Button } from '../ui/Button.tsx';
import { Dialog, DialogActions } from '../ui/Dialog.tsx';
import { Field, Input } from '../ui/Input.tsx';
import { type BisectAsk, Search } from './Search.tsx';

/** Asks for the command, unless it is known, and then searches. */
export function Ask({ agentId, check: known, onClose }: Partial<BisectAsk> & { agentId: string; onClose(): void }) {
  const [check, setCheck] = useState(known);
  const [draft, setDraft] = useState('');
  if (check) return <Search ask={{ agentId, check }} onClose={onClose} />;
  return (
    <Dialog open onClose={onClose} title="Bisect" description="Finds the step of this chat that broke a command.">
      <form
        className="flex flex-col gap-4"
        onSubmit={(event) => {
          event.preventDefault();
          setCheck(draft.trim());
        }}
      >
        <Field
          label="Command that fails now"
          hint="It runs on earlier steps in a private checkout, and no model is called."
        >
          {(field) => (
            <Input
              {...field}
              autoCapitalize="none"
              placeholder="npm test"
              value={draft}
              onChange={({ target }) => setDraft(target.value)}
            />
          )}
        </Field>
        <DialogActions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" disabled={!draft.trim()}>
            Bisect
          </Button>
        </DialogActions>
      </form>
    </Dialog>
  );
}
