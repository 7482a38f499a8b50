import { type FormEvent, type ReactNode, useEffect, useState } from 'react';
import { errorMessage } from '../../src/protocol/errors.ts';
import { describePoint, type RewindOptions, type RewindOutcome } from '../../src/protocol/rewind.ts';
import { CompareFields, useCompareForm } from '../compare/CompareFields.tsx';
import { modelOptions } from '../composer/choices.ts';
import { useMessageDraft } from '../composer/useMessage.ts';
import { call, refresh, useAgent, useChat, useModels } from '../data/index.ts';
import { sends } from '../record/Scroller.tsx';
import { Button } from '../ui/Button.tsx';
import { Dialog, DialogActions } from '../ui/Dialog.tsx';
import { useFormDraft } from '../ui/formDraft.ts';
import { Field, Textarea } from '../ui/Input.tsx';
import { type Option, Select } from '../ui/Select.tsx';
import { Loading } from '../ui/States.tsx';
import { useStore } from '../ui/store.ts';
import { useBusy } from '../ui/useBusy.ts';
import { closeRewind, type RewindAsk, rewindAsk } from './open.ts';
import { Preview } from './Preview.tsx';

type Scope = NonNullable<RewindOptions['only']> | 'both';

const SCOPES: Option<Scope>[] = [
  { value: 'both', label: 'Files and conversation' },
  { value: 'conversation', label: 'Conversation only', hint: 'The files stay as they are' },
  { value: 'files', label: 'Files only', hint: 'The conversation stays as it is' },
];

const VERBS = { rewind: 'Rewind', edit: 'Send', retry: 'Retry', undo: 'Undo' };

function rewind({ kind, agent, point }: RewindAsk, scope: Scope, dryRun: boolean): Promise<RewindOutcome> {
  if (kind === 'undo') return call('POST /chats/:id/rewind/undo', { id: agent.chatId, body: { dryRun } });
  const only = scope === 'both' ? undefined : scope;
  return call('POST /agents/:id/rewind', { id: agent.id, body: { ...point, only, dryRun } });
}

/** The last preview stays on show until the next has come, but only the one for this scope may be acted on. */
function usePreview(ask: RewindAsk, scope: Scope) {
  const [state, setState] = useState<{ scope?: Scope; outcome?: RewindOutcome; error?: string }>({});
  useEffect(() => {
    let isWanted = true;
    rewind(ask, scope, true).then(
      (outcome) => isWanted && setState({ scope, outcome }),
      (error) => isWanted && setState({ scope, error: errorMessage(error) }),
    );
    return () => {
      isWanted = false;
    };
  }, [ask, scope]);
  const canGo = state.scope === scope && state.outcome?.conflicts.length === 0;
  return { ...state, canGo, show: (outcome: RewindOutcome) => setState({ scope, outcome }) };
}

function useTitle({ kind }: RewindAsk, outcome: RewindOutcome | undefined): string {
  const agent = useAgent(outcome?.agent);
  const point = outcome && (outcome.turn || outcome.step) ? describePoint(outcome) : undefined;
  const name = agent?.parentId ? ` ${agent.nickname}` : '';
  if (kind === 'edit') return 'Edit message';
  if (kind === 'retry') return point ? `Retry${name} from ${point}` : 'Retry';
  const subject = kind === 'undo' ? `Undo the rewind${name && ` of${name}`}` : `Rewind${name}`;
  return point ? `${subject} to before ${point}` : subject;
}

function ModelPicker({ ask, value, onChange }: { ask: RewindAsk; value: string; onChange(model: string): void }) {
  const models = useModels(useChat(ask.agent.chatId)?.folder).data?.models;
  const sameEngine = models?.filter(({ engine }) => engine === ask.agent.engine?.name);
  return <Select label="Model" value={value} options={modelOptions(sameEngine)} onChange={onChange} />;
}

export function RewindDialog(): ReactNode {
  const ask = useStore(rewindAsk);
  return ask && <GoBack ask={ask} />;
}

/** Shows what going back would do, and does it. */
function GoBack({ ask }: { ask: RewindAsk }) {
  const { kind, agent, point } = ask;
  const reruns = kind === 'edit' || kind === 'retry';
  const [scope, setScope] = useState<Scope>('both');
  const [model, setModel] = useState(agent.model);
  const { outcome, error, canGo, show } = usePreview(ask, scope);
  const draft = useFormDraft<{ text?: string }>(`${kind}.${agent.id}.${JSON.stringify(point)}`, {});
  const text = draft.values.text ?? (kind === 'edit' ? outcome?.message : undefined);
  const messageBox = useMessageDraft(agent.id);
  const compare = useCompareForm(`retry.${agent.id}`, agent.model);
  const folder = useChat(agent.chatId)?.folder;
  const [busy, run] = useBusy();

  async function goBack(): Promise<void> {
    const who = compare.chosen ? { compare: compare.request } : { model: model === agent.model ? undefined : model };
    const body = { ...point, ...who, text, keepFiles: scope !== 'both' };
    const made = await (reruns ? call('POST /agents/:id/retry', { id: agent.id, body }) : rewind(ask, scope, false));
    if (!made.done) return show(made);
    // The message that was taken back is often wanted again, with a change.
    if (kind === 'rewind' && scope !== 'files' && made.message && !messageBox.current().text)
      messageBox.change({ text: made.message });
    close();
    sends.setState((count) => count + 1);
    void refresh();
  }
  function close(): void {
    draft.discard();
    compare.choose(false);
    closeRewind();
  }
  function submit(event: FormEvent): void {
    event.preventDefault();
    if (canGo) run(goBack);
  }

  return (
    <Dialog open onClose={closeRewind} title={useTitle(ask, outcome)} className="md:w-160">
      <form className="flex flex-col gap-3" onSubmit={submit}>
        {reruns && (outcome || error) && (
          <Field label={kind === 'edit' ? 'Message' : 'Note for the agent (optional)'}>
            {(control) => (
              <Textarea
                {...control}
                autoFocus
                className="max-h-60 min-h-16 text-base"
                value={text ?? ''}
                onFocus={({ target }) => target.setSelectionRange(target.value.length, target.value.length)}
                onChange={(event) => draft.change({ text: event.target.value })}
                onKeyDown={(event) => event.key === 'Enter' && (event.metaKey || event.ctrlKey) && submit(event)}
              />
            )}
          </Field>
        )}
        {kind !== 'undo' && (
          <div className="flex flex-wrap gap-2">
            <Select<Scope>
              label="Take back"
              value={scope}
              options={reruns ? SCOPES.slice(0, 2) : SCOPES}
              onChange={setScope}
            />
            {reruns && !compare.chosen && <ModelPicker ask={ask} value={model} onChange={setModel} />}
            {reruns && (
              <Button variant="ghost" onClick={() => compare.choose(!compare.chosen)}>
                {compare.chosen ? 'Use one model' : 'Compare models'}
              </Button>
            )}
          </div>
        )}
        {reruns && compare.chosen && <CompareFields form={compare} folder={folder} className="shrink-0" />}
        {outcome && <Preview outcome={outcome} />}
        {error && (
          <p role="alert" className="text-danger">
            {error}
          </p>
        )}
        {!outcome && !error && <Loading />}
        <DialogActions>
          <Button onClick={close}>Cancel</Button>
          <Button type="submit" variant="primary" disabled={busy || !canGo}>
            {VERBS[kind]}
          </Button>
        </DialogActions>
      </form>
    </Dialog>
  );
}
