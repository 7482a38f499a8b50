import { type Ref, useId, useState } from 'react';
import type { Approval } from '../../src/protocol/chat.ts';
import { trustFolder, useChat, useProjects } from '../data/index.ts';
import { isEnter } from '../keyboard/isEnter.ts';
import { Button } from '../ui/Button.tsx';
import { Field, Input, Textarea } from '../ui/Input.tsx';
import { Checkbox } from '../ui/Switch.tsx';
import { showError } from '../ui/Toasts.tsx';
import { useAnswer, useArmed } from './answering.ts';
import { describeQuestion } from './questions.tsx';

/** A question with its answers. Key it by the approval. With `denyRef` it is in the sheet, and shows every option. */
export function AnswerForm({ approval, denyRef }: { approval: Approval; denyRef?: Ref<HTMLButtonElement> }) {
  const { title, body, allow, rules: lasting } = describeQuestion(approval.question, approval);
  const offered = lasting ?? [];
  const [rules, setRules] = useState(offered.join('\n'));
  const [forProject, setForProject] = useState(false);
  const [reason, setReason] = useState('');
  const armed = useArmed();
  const [busy, give] = useAnswer(approval);
  const id = useId();
  const folder = useChat(approval.chatId)?.folder;
  const project = useProjects().data?.find((each) => each.folder === folder);

  const deny = (): void => give({ verdict: 'deny', reason: reason.trim() || undefined });
  const kept = rules.split('\n').flatMap((rule) => rule.trim() || []);
  const keepable = (offered.length === 0 || kept.length > 0) && (!forProject || project?.trusted);
  const size = denyRef ? 'md' : 'sm';
  return (
    <div className="flex min-h-0 flex-col gap-3">
      <div className="-m-1 flex flex-col gap-3 overflow-y-auto p-1 *:shrink-0">
        {!denyRef && <p className="-mb-1 font-medium">{title}</p>}
        {body}
        {offered.length > 0 && !denyRef && (
          <p className="text-xs wrap-anywhere text-muted">
            Allow for chat adds <code>{offered.join(', ')}</code>
          </p>
        )}
        {offered.length > 0 && denyRef && (
          <div className="flex flex-col gap-2">
            <Field
              label={`Allow for ${forProject ? 'project' : 'chat'} adds ${offered.length > 1 ? 'these rules' : 'this rule'}`}
            >
              {(control) => (
                <Textarea
                  {...control}
                  spellCheck={false}
                  value={rules}
                  onChange={(event) => setRules(event.target.value)}
                  className="font-mono text-xs leading-5 pointer-coarse:text-lg"
                />
              )}
            </Field>
            <label htmlFor={id} className="flex w-fit items-center gap-2 text-soft pointer-coarse:min-h-8">
              <Checkbox id={id} checked={forProject} onCheckedChange={setForProject} />
              Keep for every chat in this project
            </label>
            {forProject && project?.trusted === false && (
              <div className="flex items-center gap-3 rounded-lg border bg-side py-2 pr-2 pl-3 text-xs text-soft">
                <p className="flex-1">
                  Project rules apply only in a trusted folder. Its own files may then widen access and start programs.
                </p>
                <Button size="sm" onClick={() => trustFolder(project.folder).catch(showError)}>
                  Trust folder
                </Button>
              </div>
            )}
          </div>
        )}
      </div>
      {denyRef && (
        <Input
          aria-label="Reason for denying"
          placeholder="Reason for denying (optional)"
          value={reason}
          onChange={(event) => setReason(event.target.value)}
          onKeyDown={(event) => isEnter(event) && deny()}
          className="shrink-0"
        />
      )}
      <div className="flex flex-wrap justify-end gap-2 max-md:*:flex-1">
        <Button
          ref={denyRef}
          size={size}
          className="focus:outline-2 focus:outline-accent md:mr-auto"
          onKeyDown={(event) => event.repeat && event.preventDefault()}
          onClick={deny}
        >
          Deny
        </Button>
        {lasting && (
          <Button
            size={size}
            disabled={!armed || busy || !keepable}
            onClick={() => give({ verdict: forProject ? 'project' : 'chat', rules: kept })}
          >
            Allow for {forProject ? 'project' : offered.length > 0 ? 'chat' : 'this chat'}
          </Button>
        )}
        <Button size={size} variant="primary" disabled={!armed || busy} onClick={() => give({ verdict: 'once' })}>
          {allow}
        </Button>
      </div>
    </div>
  );
}
