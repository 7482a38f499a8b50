import { X } from 'lucide-react';
import { type FormEvent, useState } from 'react';
import { MODES } from '../composer/choices.ts';
import { trustFolder } from '../data/index.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import { Input } from '../ui/Input.tsx';
import { showError } from '../ui/Toasts.tsx';
import { ChoiceSetting, SwitchSetting } from './controls.tsx';
import { Fault, Group, Row } from './layout.tsx';
import { useEditor, useListSetting } from './scope.tsx';
import { useOutcome } from './useOutcome.ts';

const ACCESS = [
  { value: 'inherit', label: "The parent's" },
  { value: 'read-only', label: 'Read only' },
];
const APPROVALS = [
  { value: 'ask', label: 'Ask me' },
  { value: 'never', label: 'Refuse without asking' },
];
const HOOK_ACCESS = [
  { value: 'sandbox', label: "The agent's sandbox" },
  { value: 'network', label: 'With the network' },
  { value: 'full', label: 'No sandbox' },
];

const RULE = 'flex min-h-10 items-center gap-3 py-1 pl-4';
const RULE_TEXT = 'min-w-0 flex-1 font-mono text-xs wrap-anywhere';

interface RulesProps {
  name: 'allow' | 'ask' | 'deny' | 'secrets.reveal' | 'sandbox.hosts';
  title: string;
  about: string;
  example: string;
  /** The labels of the field and the button that add one. */
  field?: string;
  action?: string;
}

function Rules({ name, title, about, example, field = `New ${name} rule`, action = 'Add rule' }: RulesProps) {
  const { value, own, inherited, ignored, edit } = useListSetting(name);
  const [typed, setTyped] = useState('');
  const { run, error, clear } = useOutcome();

  function add(event: FormEvent): void {
    event.preventDefault();
    run(async () => {
      await edit({ add: [typed.trim()] });
      setTyped((now) => (now === typed ? '' : now));
    });
  }

  return (
    <Group title={title} about={about}>
      {inherited.value?.map((rule) => (
        <div key={rule} className={`${RULE} pr-4 text-soft`}>
          <code className={RULE_TEXT}>{rule}</code>
          <span className="text-xs text-muted">Inherited</span>
        </div>
      ))}
      {[...new Set(own)].map((rule) => (
        <div key={rule} className={`${RULE} pr-2.5`}>
          <code className={RULE_TEXT}>{rule}</code>
          {ignored && !value?.includes(rule) && <span className="text-xs text-attention">Ignored until trusted</span>}
          <IconButton guarded label={`Remove ${rule}`} onClick={() => run(() => edit({ remove: [rule] }))}>
            <X />
          </IconButton>
        </div>
      ))}
      <form className="flex flex-col gap-1.5 px-4 py-3" onSubmit={add}>
        <div className="flex gap-2">
          <Input
            aria-label={field}
            aria-invalid={Boolean(error)}
            className="flex-1 font-mono text-xs placeholder:font-sans placeholder:text-sm"
            placeholder={`Such as ${example}`}
            autoCapitalize="off"
            spellCheck={false}
            value={typed}
            onChange={({ target }) => {
              clear();
              setTyped(target.value);
            }}
          />
          <Button type="submit" disabled={!typed.trim()}>
            {action}
          </Button>
        </div>
        <Fault>{error}</Fault>
      </form>
    </Group>
  );
}

export function Permissions() {
  const { scope, folder, trusted } = useEditor().view;
  return (
    <>
      <Group title="Access" about="A change that allows less applies at once, to running agents too.">
        <ChoiceSetting name="permissions" label="Mode" about="What a chat may do without asking." options={MODES} />
        <ChoiceSetting
          name="subagents.access"
          label="A sub-agent's access"
          about="Its definition can narrow this further."
          options={ACCESS}
        />
        <ChoiceSetting
          name="subagents.approvals"
          label="When a sub-agent needs more"
          about="Its question names its place in the tree."
          options={APPROVALS}
        />
        <SwitchSetting
          name="agentChats.enabled"
          label="Agent chats"
          about="Lets the agent start, message and read separate chats, with no wider access than its own."
        />
        <SwitchSetting
          name="sandbox.network"
          label="Network in the sandbox"
          about="Lets a command that may change the folder reach every host, with no proxy."
        />
        <ChoiceSetting
          name="hooks.access"
          label="A project's hooks"
          about="Where they run once you trust them. Your own hooks have no sandbox."
          options={HOOK_ACCESS}
        />
        {scope === 'project' && folder && trusted && (
          <Row wide label="Trusted folder" about="Its own files may widen access, raise limits and pick providers.">
            <Button onClick={() => trustFolder(folder, false).catch(showError)}>Stop trusting</Button>
          </Row>
        )}
      </Group>
      <Rules
        name="allow"
        title="Always allow"
        about="Tool calls that run without a question. The rules of all scopes add up."
        example="bash(npm test *)"
      />
      <Rules
        name="ask"
        title="Always ask"
        about="Tool calls that wait for your approval, whatever the mode or an allow rule says."
        example="bash(git push *)"
      />
      <Rules
        name="deny"
        title="Never allow"
        about="Tool calls that are refused, whatever the mode or another rule says."
        example="read(.env)"
      />
      <Rules
        name="sandbox.hosts"
        title="Hosts"
        about="Sandboxed commands reach these by HTTP and HTTPS, and ask about any other. The hosts of all scopes add up."
        example="*.example.com"
        field="New host"
        action="Add host"
      />
      {scope === 'chat' && (
        <Rules
          name="secrets.reveal"
          title="Revealed secrets"
          about="This chat's models see these from now on, and its record keeps them. Give the name in the mask."
          example="DB_PASSWORD"
          field="Name of a secret"
          action="Reveal"
        />
      )}
    </>
  );
}
