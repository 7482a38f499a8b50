import { TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Intent } from '../../src/protocol/access.ts';
import type { Question } from '../../src/protocol/chat.ts';
import { Diff, editOf } from '../record/Diff.tsx';
import { Well } from '../record/Well.tsx';
import { ConsentFacts } from './ConsentFacts.tsx';

/** How one kind of question is put. A new kind needs only a case in `present`. */
interface Presented {
  title: string;
  body: ReactNode;
  /** The label of the button that says yes, this once. */
  allow: string;
  /** What "Allow for chat" adds. Without this, it is not offered. */
  rules?: string[];
}

function titleOf({ tool, effect }: Intent): string {
  if (tool === 'bash') return 'Run this command?';
  if (tool === 'edit' || tool === 'write')
    return effect === 'outside' ? 'Change a file outside the workspace?' : 'Change this file?';
  return effect === 'look' ? 'Look outside the workspace?' : `Use ${tool}?`;
}

function ToolCall({ intent, input }: { intent: Intent; input: string }) {
  const edit = editOf(intent.tool, input);
  return (
    <>
      <Well label="Request">{intent.subject}</Well>
      {edit && <Diff edit={edit} />}
      {intent.warning && (
        <p className="flex gap-2 text-attention">
          <TriangleAlert className="mt-0.75 size-3.5" />
          {intent.warning}
        </p>
      )}
    </>
  );
}

export function present(question: Question): Presented {
  switch (question.kind) {
    case 'tool':
      return {
        title: titleOf(question.intent),
        body: <ToolCall {...question} />,
        allow: 'Allow once',
        rules: question.intent.rules.length > 0 ? question.intent.rules : undefined,
      };
    case 'budget':
      return {
        title: 'Top up the budget?',
        body: (
          <p className="text-soft">
            This turn has used {question.spent}, and its agents are paused. A top-up lets them use {question.topUp}{' '}
            more.
          </p>
        ),
        allow: 'Top up',
      };
    case 'consent':
      return {
        title: `Send this task to ${question.scope.model}?`,
        body: <ConsentFacts {...question} />,
        allow: 'Allow once',
        rules: [],
      };
  }
}
