import { Plus } from 'lucide-react';
import { useState } from 'react';
import type { ProviderView } from '../../../src/protocol/api/views.ts';
import { useModels, useProviders } from '../../data/index.ts';
import { Button } from '../../ui/Button.tsx';
import { Dialog } from '../../ui/Dialog.tsx';
import { Fetched, Group, Row } from '../layout.tsx';
import { ConnectForm } from './ConnectForm.tsx';
import { isListed } from './ConnectProvider.tsx';
import { OtherProviders } from './OtherProviders.tsx';
import { ProviderCard } from './ProviderCard.tsx';

function Lists({ providers }: { providers: ProviderView[] }) {
  const models = useModels().data?.models ?? [];
  // The provider stays set while the dialog fades out.
  const [dialog, setDialog] = useState<{ open: boolean; provider?: ProviderView }>({ open: false });
  const edit = (provider?: ProviderView) => setDialog({ open: true, provider });
  const close = () => setDialog((now) => ({ ...now, open: false }));
  const connected = providers.filter((provider) => provider.connected && !provider.engine);
  const others = providers.filter((provider) => !provider.connected);
  return (
    <>
      {connected.length > 0 && (
        <Group bare title="Connected">
          {connected.map((provider) => (
            <ProviderCard
              key={provider.name}
              provider={provider}
              models={models.filter((model) => model.provider === provider.name)}
              onEdit={() => edit(provider)}
            />
          ))}
        </Group>
      )}
      <Group title="Available">
        {others.map((provider) => (
          <Row
            key={provider.name}
            label={provider.label}
            about={
              provider.payer === 'local'
                ? `Not found at ${provider.baseUrl}`
                : `Needs a key, here or in ${provider.keyVariable}`
            }
          >
            <Button onClick={() => edit(provider)}>Connect</Button>
          </Row>
        ))}
        <Row label="Custom endpoint" about="Any compatible server or gateway, as many as you like">
          <Button onClick={() => edit()}>
            <Plus />
            Add
          </Button>
        </Row>
      </Group>
      <OtherProviders providers={providers} />
      <Dialog
        open={dialog.open}
        onClose={close}
        title={dialog.provider ? `Connect ${dialog.provider.label}` : 'Add a custom endpoint'}
      >
        <ConnectForm key={dialog.provider?.name} provider={dialog.provider} onConnected={close} />
      </Dialog>
    </>
  );
}

export function Providers() {
  return (
    <Fetched what="providers" from={useProviders()}>
      {(providers) => <Lists providers={providers.filter(isListed)} />}
    </Fetched>
  );
}
