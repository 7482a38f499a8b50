import type { PermissionMode } from '../../src/protocol/access.ts';
import type { Approval, Consent } from '../../src/protocol/chat.ts';
import { DELEGATION_TOOLS } from '../../src/protocol/definition.ts';
import { formatPrice, plural } from '../../src/protocol/format.ts';
import { Facts } from '../ui/Facts.tsx';
import { Well } from '../ui/Well.tsx';

const GROUPS: [label: string, has: (tool: string) => boolean][] = [
  ['Read files', (tool) => ['read', 'grep', 'glob'].includes(tool)],
  ['Change files', (tool) => ['write', 'edit'].includes(tool)],
  ['Run commands', (tool) => tool === 'bash'],
  ['Use the web', (tool) => /web|fetch/.test(tool)],
  ['Start sub-agents', (tool) => DELEGATION_TOOLS.some((each) => each === tool)],
  ['Ask its parent', (tool) => tool === 'ask'],
  ['Other tools', () => true],
];
const toolGroup = (tool: string): string | undefined => GROUPS.find(([, has]) => has(tool))?.[0];

const ACCESS: Record<PermissionMode, string> = {
  'read-only': 'Read-only',
  ask: 'Asks before it changes anything',
  workspace: 'Can write in the workspace',
  full: 'None: full access',
};

/** What the user should know before a task goes to a provider: first who pays, then all that it can reach. */
export function ConsentFacts({ consent, approval }: { consent: Consent; approval?: Approval }) {
  const { scope, task, attachments } = consent;
  const { provider, price, tools, mode } = scope;
  const payers = {
    key: `Your ${provider} API key`,
    subscription: `Your ${provider} sign-in. Usage counts against your subscription`,
    local: 'Nobody: it runs locally',
  };
  const lead = {
    'Who pays': payers[scope.payer],
    Price: price ? formatPrice(price) : 'Unknown',
    Limit: plural(scope.modelCalls, 'model call'),
    'Model by': scope.vendor,
  };
  const details = {
    Host: scope.host,
    Network: scope.network ? 'On for commands' : 'Off for commands, unless you allow one',
    'Web search': tools.some((tool) => /web.*search/.test(tool)) ? 'Available' : 'Not available',
    Tools: [...new Set(tools.map(toolGroup))].join(', ') || 'None',
    'In full': tools.join(', '),
    Workspace: scope.workspace,
    Sandbox: scope.sandboxed || mode === 'full' ? ACCESS[mode] : `Off for commands. ${ACCESS[mode]}`,
    Receives: scope.forked ? "The task, and its parent's whole history" : 'The task only',
    'Extra paths': scope.read.join(', ') || 'None',
    'Denied paths': scope.denyRead.join(', ') || 'The usual credential folders',
    Attachments: attachments.join(', ') || 'None',
    'Recorded as': approval && `approval ${approval.id}, agent ${approval.agentId}, chat ${approval.chatId}`,
  };
  return (
    <>
      <Facts facts={lead} />
      <p className="text-soft">
        Later tool results, such as the files that it reads and its commands' output, go to {provider} too. Allowing it
        for this chat covers only sub-tasks with the same model and access.
      </p>
      <details>
        <summary className="w-fit cursor-pointer font-medium pointer-coarse:py-2">Details</summary>
        <div className="mt-2 flex flex-col gap-3">
          <Facts facts={details} />
          <Well label="Task">{task}</Well>
        </div>
      </details>
    </>
  );
}
