import { useState } from 'react';
import type { ProviderView } from '../../../src/protocol/api/views.ts';
import { plural } from '../../../src/protocol/format.ts';
import { useChats, useSession, useSettings } from '../../data/index.ts';
import { Checkbox } from '../../ui/Switch.tsx';
import { NumberSetting, SwitchSetting } from '../controls.tsx';
import { Fault, Group, ShowMore } from '../layout.tsx';
import { useListSetting, useSetting } from '../scope.tsx';
import { useOutcome } from '../useOutcome.ts';
import { consentsTo } from './connect.ts';

const FIRST_SHOWN = 4;

function noteOn(provider: ProviderView, checked: boolean, allowed: string[]): string {
  const { name, baseUrl, payer, key, connected } = provider;
  if (!connected) return payer === 'local' ? `No server was found at ${baseUrl}.` : 'Connect it above first.';
  if (!checked && consentsTo(name, allowed).length > 0) {
    return `Its address has changed to ${baseUrl}. Check it again to allow that.`;
  }
  return payer === 'local' ? `Local · ${baseUrl}` : key ? `Billed to your key · ${baseUrl}` : baseUrl;
}

function Checklist({ providers }: { providers: ProviderView[] }) {
  const { value: allowed, edit } = useListSetting('otherProviders.allowed');
  const { run, error } = useOutcome();
  const [all, setAll] = useState(false);
  // Rows keep their place while the list is open, so that none moves under the pointer.
  const [first] = useState(() => providers.filter((provider) => provider.allowed).map(({ name }) => name));
  const rank = ({ name, connected }: ProviderView): number => (first.includes(name) ? 0 : connected ? 1 : 2);
  const shown = providers
    .toSorted((a, b) => rank(a) - rank(b))
    .slice(0, all ? undefined : Math.max(FIRST_SHOWN, first.length));
  const check = ({ name, consent }: ProviderView, on: boolean) =>
    run(() => edit({ remove: consentsTo(name, allowed), add: on ? [consent] : [] }));

  return (
    <fieldset aria-label="Providers that sub-agents may use" className="min-w-0 py-1.5">
      {shown.map((provider) => {
        const checked = allowed.includes(provider.consent) || (provider.allowed && allowed.includes(provider.name));
        const disabled = !provider.connected && !checked;
        return (
          <label key={provider.name} className="flex min-h-9 items-center gap-3 px-4 py-1 pointer-coarse:min-h-12">
            <Checkbox checked={checked} disabled={disabled} onCheckedChange={(on) => check(provider, on)} />
            <span className="flex min-w-0 flex-1 flex-col gap-x-4 wrap-anywhere @xl:flex-row @xl:items-baseline">
              <span className={`shrink-0 @xl:min-w-24 ${disabled ? 'text-muted' : 'font-medium'}`}>
                {provider.label}
              </span>
              <span className="text-xs text-muted">{noteOn(provider, checked, allowed)}</span>
            </span>
          </label>
        );
      })}
      <ShowMore count={providers.length - shown.length} onClick={() => setAll(true)} />
      <div className="px-4">
        <Fault>{error}</Fault>
      </div>
    </fieldset>
  );
}

const isAboutOthers = (key: string): boolean => key.startsWith('otherProviders.');

/** Running chats read the settings before each step. This says where a change made here still does not reach. */
function Unreached() {
  const open = useChats().chats.filter((chat) => chat.holder);
  const frozen = open.filter(({ holder }) => !holder?.reachable).length;
  const own = open.filter(({ settings }) => Object.keys(settings).some(isAboutOthers)).length;
  const { folder, values = {} } = useSettings({ folder: useSession().data?.folder }).data ?? {};
  const inProject = Object.keys(values).filter((key) => isAboutOthers(key) && values[key]?.source === 'project');
  const notes = [
    frozen > 0 && `A change cannot reach ${plural(frozen, 'open chat')} whose process is not responding.`,
    own > 0 && `Chat settings take precedence in ${plural(own, 'open chat')}.`,
    inProject.length > 0 && `In ${folder}, the project's own ${inProject.join(', ')} takes precedence.`,
  ].filter(Boolean);
  if (!notes.length) return null;
  return (
    <p role="status" className="px-4 py-3 text-xs text-attention wrap-anywhere">
      {notes.join(' ')}
    </p>
  );
}

export function OtherProviders({ providers }: { providers: ProviderView[] }) {
  const enabled = useSetting('otherProviders.enabled').value;
  const automatic = useSetting('otherProviders.automatic').value;
  const hasAny = providers.some(({ connected, allowed }) => connected || allowed);
  return (
    <Group title="Agents on other providers" about="Put a cheap model on research, and a strong one on the hard part.">
      <SwitchSetting
        name="otherProviders.enabled"
        label="Let agents use other providers"
        about={
          enabled
            ? 'Sub-agents run on the providers that you check, without asking.'
            : "Sub-agents stay on their chat's provider."
        }
      />
      {!hasAny && <p className="px-4 py-3 text-muted">Connect a provider above to use it for sub-agents.</p>}
      {enabled && (
        <>
          {hasAny && <Checklist providers={providers} />}
          <SwitchSetting
            name="otherProviders.automatic"
            label="Choose providers automatically"
            about={
              automatic
                ? 'An agent may pick a checked provider on its own.'
                : 'Another provider is used only when your message, your settings or a trusted definition names it.'
            }
          />
          <NumberSetting
            name="otherProviders.modelCalls"
            label="Model calls"
            about="The most that a sub-agent makes on another provider."
          />
        </>
      )}
      <Unreached />
    </Group>
  );
}
