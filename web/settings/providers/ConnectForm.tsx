import { type ChangeEvent, type FormEvent, useState } from 'react';
import type { ProviderView } from '../../../src/protocol/api/views.ts';
import { call, refresh, settingValue, useProviders, useSettings } from '../../data/index.ts';
import { Button } from '../../ui/Button.tsx';
import { DialogActions } from '../../ui/Dialog.tsx';
import { Field, Input } from '../../ui/Input.tsx';
import { Select } from '../../ui/Select.tsx';
import { Fault, Fold } from '../layout.tsx';
import { useOutcome } from '../useOutcome.ts';
import { type Connection, saveConnection } from './connect.ts';

const WIRES = [
  { value: 'chat', label: 'OpenAI Chat Completions', hint: 'What most servers speak' },
  { value: 'responses', label: 'OpenAI Responses' },
  { value: 'anthropic', label: 'Anthropic Messages' },
  { value: 'gemini', label: 'Gemini' },
  { value: 'ollama', label: 'Ollama' },
];
const PLAIN = { autoComplete: 'off', autoCapitalize: 'off', spellCheck: false };

function nameFault(name: string, taken: ProviderView[] = []): string | undefined {
  if (!/^[a-z\d][a-z\d_-]*$/.test(name)) return 'Use lower-case letters, digits and hyphens.';
  return name === 'demo' || taken.some((each) => each.name === name) ? 'Another provider has that name.' : undefined;
}

interface Props {
  /** Without one, the form adds a custom endpoint. */
  provider?: ProviderView;
  onConnected(name: string): void;
}

export function ConnectForm({ provider, onConnected }: Props) {
  const providers = useProviders().data;
  const settings = useSettings({}).data;
  const savedWire = settingValue(settings, `providers.${provider?.name}.wire`) ?? 'chat';
  const savedModels = settingValue(settings, `providers.${provider?.name}.models`) ?? [];
  const [typedModels, setTypedModels] = useState<string>();
  const models: string[] = typedModels === undefined ? savedModels : (typedModels.match(/[^\s,]+/g) ?? []);
  const [typed, setTyped] = useState({
    name: provider?.name ?? '',
    baseUrl: provider?.baseUrl ?? '',
    key: '',
    wire: '',
  });
  const { run, busy, error, clear } = useOutcome();
  const custom = provider?.custom ?? true;
  const hosted = !custom && provider?.payer === 'key';
  const name = typed.name.trim();
  const badName = !provider && name && !busy ? nameFault(name, providers) : undefined;
  const connection: Connection = {
    baseUrl: typed.baseUrl.trim() === provider?.baseUrl ? undefined : typed.baseUrl.trim(),
    wire: typed.wire || undefined,
    key: typed.key.trim() || undefined,
  };

  const bind = (field: keyof typeof typed) => ({
    ...PLAIN,
    value: typed[field],
    onChange({ target }: ChangeEvent<HTMLInputElement>) {
      clear();
      setTyped({ ...typed, [field]: target.value });
    },
  });

  async function save(): Promise<void> {
    await saveConnection(name, connection, { add: models, remove: savedModels.filter((id) => !models.includes(id)) });
    await refresh();
    onConnected(name);
  }

  function submit(event: FormEvent): void {
    event.preventDefault();
    if (badName || busy) return;
    run(async () => {
      // Nothing is saved unless the provider answers, so a slip never replaces a key that works.
      const listed = await call('POST /providers/:name/trial', { name, body: { ...connection, models } });
      if (custom && listed.length + models.length === 0) throw new Error('It lists no models. Name one under Models.');
      await save();
    });
  }

  const address = (
    <Field label="Address" hint={provider?.allowed && 'A new address must be checked again for sub-agents.'}>
      {(control) => (
        <Input {...control} {...bind('baseUrl')} required type="url" placeholder="https://example.com/v1" />
      )}
    </Field>
  );
  const keyHint = provider?.key
    ? 'Leave it empty to keep the saved key.'
    : 'Kept in a file that only you can read, and never shown again.';
  return (
    <form className="flex flex-col gap-4 text-left" onSubmit={submit}>
      {!provider && (
        <Field label="Name" error={badName} hint={`Its models are called ${name || 'NAME'}/MODEL.`}>
          {(control) => <Input {...control} {...bind('name')} required placeholder="gateway" />}
        </Field>
      )}
      {!hosted && address}
      {custom && (
        <Field label="Protocol">
          {({ id }) => (
            <Select
              id={id}
              label="Protocol"
              value={typed.wire || savedWire}
              options={WIRES}
              onChange={(wire) => setTyped({ ...typed, wire })}
            />
          )}
        </Field>
      )}
      {provider?.key === 'environment' ? (
        <p className="text-soft">
          Its key comes from <code className="font-mono text-xs">{provider.keyVariable}</code>.
        </p>
      ) : (
        <Field label={hosted ? 'API key' : 'API key (optional)'} hint={keyHint}>
          {(control) => (
            <Input
              {...control}
              {...bind('key')}
              type="password"
              autoComplete="new-password"
              required={hosted && !provider?.key}
            />
          )}
        </Field>
      )}
      {custom && (
        <Field label="Models (optional)" hint="The ids of any that the server does not list, with commas between.">
          {(control) => (
            <Input
              {...control}
              {...PLAIN}
              value={typedModels ?? savedModels.join(', ')}
              onChange={({ target }) => {
                clear();
                setTypedModels(target.value);
              }}
            />
          )}
        </Field>
      )}
      {hosted && (
        <Fold label="Use another address" className="w-fit">
          <div className="mt-3">{address}</div>
        </Fold>
      )}
      <Fault>{error}</Fault>
      <DialogActions>
        {error && <Button onClick={() => run(save)}>Save anyway</Button>}
        <Button type="submit" variant="primary" aria-disabled={busy}>
          {busy ? 'Connecting…' : 'Connect'}
        </Button>
      </DialogActions>
    </form>
  );
}
