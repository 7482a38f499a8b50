import { dotted } from '../../src/protocol/format.ts';
import type { Draft, PullRequest, PullRequestDraft } from '../../src/protocol/ship.ts';
import { call, useQuery } from '../data/index.ts';
import { Button, GuardedButton } from '../ui/Button.tsx';
import { useFormDraft } from '../ui/formDraft.ts';
import { Field, Input, Textarea } from '../ui/Input.tsx';
import { Checkbox } from '../ui/Switch.tsx';
import { FeedbackList } from './FeedbackList.tsx';
import { Step, type StepProps, useStep } from './Step.tsx';

const POLL_MS = 30_000;

function Summary({ pullRequest: { number, url, state, checks } }: { pullRequest: PullRequest }) {
  const counts = Object.entries(checks).flatMap(([result, count]) => (count > 0 ? `${count} ${result}` : []));
  return (
    <>
      <a href={url} target="_blank" rel="noreferrer" className="text-accent underline">
        #{number}
      </a>{' '}
      {dotted(state, counts.length > 0 && `checks: ${counts.join(', ')}`)}
    </>
  );
}

interface FormProps {
  name: string;
  draft: Draft;
  busy?: boolean;
  onOpen(draft: PullRequestDraft, onOpened: () => void): void;
}

function Form({ name, draft, busy, onOpen }: FormProps) {
  const { values, change, discard } = useFormDraft(name, { ...draft, base: '', isDraft: false });
  const text = (field: 'title' | 'body' | 'base') => ({
    value: values[field],
    onChange: (event: { target: { value: string } }) => change({ [field]: event.target.value }),
  });
  return (
    <>
      <Field label="Title">{(control) => <Input {...control} {...text('title')} />}</Field>
      <Field label="Description">
        {(control) => <Textarea {...control} {...text('body')} className="max-h-48 min-h-16" />}
      </Field>
      <Field label="Into">
        {(control) => <Input {...control} {...text('base')} placeholder="The default branch" autoCapitalize="none" />}
      </Field>
      <div className="flex items-center justify-between gap-2">
        <label className="relative flex items-center gap-2 pointer-coarse:min-h-11">
          <Checkbox checked={values.isDraft} onCheckedChange={(isDraft) => change({ isDraft })} />
          As a draft
        </label>
        <GuardedButton
          variant="primary"
          disabled={busy || !values.title.trim()}
          onClick={() => onOpen({ ...values, base: values.base.trim() || undefined }, discard)}
        >
          Open pull request
        </GuardedButton>
      </div>
    </>
  );
}

export function PullRequestStep({ id, status, onSent }: StepProps & { onSent(): void }) {
  const { branch, head, isPushed, isDefaultBranch, drafts } = status;
  const isDue = isPushed && !isDefaultBranch;
  const found = useQuery('GET /chats/:id/ship/pull-request', isDue ? { id } : undefined, {
    version: `${branch} ${head}`,
    pollMs: (data) => Boolean(data?.pullRequest) && POLL_MS,
  });
  const step = useStep(found.retry);
  const pullRequest = found.data?.pullRequest;
  const isOpen = pullRequest?.state === 'open' || pullRequest?.state === 'draft';
  const waiting = isDefaultBranch ? 'Needs a branch of its own' : isDue ? '' : 'After the push';
  return (
    <Step
      {...step}
      title="Pull request"
      summary={pullRequest ? <Summary pullRequest={pullRequest} /> : waiting}
      busy={step.busy || (isDue && !found.data && !found.error)}
      isDone={isOpen || pullRequest?.state === 'merged'}
      needsUser={Boolean(pullRequest?.checks.failed)}
      action={
        (isOpen || found.error) && (
          <Button variant="ghost" disabled={step.busy} onClick={() => step.run(async () => {})}>
            Refresh
          </Button>
        )
      }
    >
      {/* Nobody asked for this look, and many who push have no GitHub, so its failure is no error. */}
      {found.error && <p className="text-xs whitespace-pre-wrap wrap-anywhere text-muted">{found.error}</p>}
      {found.data && !isOpen && (
        <Form
          name={`ship.pull.${id}`}
          draft={drafts.pullRequest}
          busy={step.busy}
          onOpen={(body, onOpened) =>
            step.run(() => call('POST /chats/:id/ship/pull-request', { id, body }).then(onOpened))
          }
        />
      )}
      {isOpen && pullRequest.feedback.length > 0 && (
        <FeedbackList
          chatId={id}
          feedback={pullRequest.feedback}
          busy={step.busy}
          onSend={(ids, onDone) =>
            step.run(() => call('POST /chats/:id/ship/feedback', { id, body: { ids } }).then(onDone).then(onSent))
          }
        />
      )}
    </Step>
  );
}
