import { Fragment } from 'react';
import type { Consent } from '../../src/protocol/chat.ts';
import { plural } from '../../src/protocol/format.ts';
import { Well } from '../record/Well.tsx';

/** What the user should know before a task goes to another provider. */
export function ConsentFacts({ scope, task, attachments }: Consent) {
  const { price } = scope;
  const facts = {
    'Who pays': scope.payer === 'local' ? 'Nobody: it runs locally' : `Your ${scope.provider} API key`,
    Price: price ? `$${price.input} in and $${price.output} out, for a million tokens` : 'Unknown',
    Limit: plural(scope.modelCalls, 'model call'),
    Host: scope.vendor ? `${scope.host}, and on to ${scope.vendor}` : scope.host,
    Receives: `${scope.forked ? 'The conversation so far' : 'The task'}, then every tool result`,
    Tools: scope.tools.join(', '),
    Access: `${scope.mode} in ${scope.workspace}, ${scope.network ? 'with' : 'without'} the network`,
    'May also read': scope.read.join(', '),
    'May not read': scope.denyRead.join(', '),
    Attachments: attachments.join(', '),
  };
  return (
    <>
      <dl className="grid grid-cols-[auto_1fr] gap-x-4 gap-y-1">
        {Object.entries(facts).map(
          ([term, fact]) =>
            fact && (
              <Fragment key={term}>
                <dt className="text-muted">{term}</dt>
                <dd className="wrap-anywhere">{fact}</dd>
              </Fragment>
            ),
        )}
      </dl>
      <Well label="Task">{task}</Well>
    </>
  );
}
