import { useState } from 'react';
import type { ProviderView } from '../../../src/protocol/api/views.ts';
import { useProviders } from '../../data/index.ts';
import { Field } from '../../ui/Input.tsx';
import { Select } from '../../ui/Select.tsx';
import { Fetched } from '../layout.tsx';
import { ConnectForm } from './ConnectForm.tsx';

/** The built-in `custom` provider is nothing until it has an address. */
export const isListed = (provider: ProviderView): boolean => provider.baseUrl !== '';

/** Picks a provider and connects it, for the first run. */
export function ConnectProvider() {
  const [chosen, setChosen] = useState<string>();
  return (
    <Fetched what="providers" from={useProviders()}>
      {(all) => {
        const providers = all.filter((provider) => isListed(provider) && !provider.engine);
        const name = chosen ?? providers[0]?.name;
        // One that was just added is missing until the list comes again, so the form is keyed by this, not by `name`.
        const provider = providers.find((each) => each.name === name);
        const options = [
          ...providers.map(({ name, label }) => ({ value: name, label })),
          { value: '', label: 'Custom endpoint' },
        ];
        return (
          <div className="flex w-full flex-col gap-4 text-left">
            <Field label="Provider">
              {({ id }) => <Select id={id} label="Provider" value={name} options={options} onChange={setChosen} />}
            </Field>
            <ConnectForm key={provider?.name} provider={provider} onConnected={setChosen} />
          </div>
        );
      }}
    </Fetched>
  );
}
