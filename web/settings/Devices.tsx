import { QrCode, Smartphone } from 'lucide-react';
import { useState } from 'react';
import type { Device, Pairing } from '../../src/protocol/api/views.ts';
import { call, refresh, useQuery, useSession } from '../data/index.ts';
import { Button, GuardedButton } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Dialog, DialogActions } from '../ui/Dialog.tsx';
import { formatMoment } from '../ui/format.ts';
import { Empty } from '../ui/States.tsx';
import { showError } from '../ui/Toasts.tsx';
import { useNow } from '../ui/useNow.ts';
import { Fetched, Group, Notice, Row } from './layout.tsx';

const POLL_MS = 1000;
const QUIET_ZONE = 4;

/** Dark on light in both themes, since not every camera reads the reverse. */
function Code({ rows }: { rows: string[] }) {
  const path = rows.flatMap((row, y) => [...row].map((dark, x) => (dark === '1' ? `M${x} ${y}h1v1h-1z` : ''))).join('');
  const size = rows.length + 2 * QUIET_ZONE;
  return (
    <svg
      role="img"
      aria-label="QR code"
      viewBox={`0 0 ${size} ${size}`}
      shapeRendering="crispEdges"
      className="mx-auto size-60 shrink-0 rounded-lg border"
    >
      <rect width={size} height={size} fill="white" />
      <path d={path} transform={`translate(${QUIET_ZONE} ${QUIET_ZONE})`} fill="black" />
    </svg>
  );
}

function Invitation({ pairing, onRenew }: { pairing: Pairing; onRenew(): void }) {
  if (useNow() > pairing.expiresAt) {
    return (
      <DialogActions>
        <p className="mr-auto self-center text-soft">This code has expired.</p>
        <Button variant="primary" onClick={onRenew}>
          New code
        </Button>
      </DialogActions>
    );
  }
  return (
    <>
      <Code rows={pairing.qr} />
      <div className="flex items-center gap-2 rounded-md bg-side py-1 pr-1 pl-3">
        <code className="min-w-0 flex-1 truncate font-mono text-xs text-soft select-all">{pairing.url}</code>
        <CopyButton label="Copy link" text={pairing.url} />
      </div>
    </>
  );
}

/** Closes by itself once a new device is listed. */
function PairDevice({ devices }: { devices: Device[] }) {
  const [offer, setOffer] = useState<{ pairing: Pairing; known: string[] }>();
  const known = devices.map(({ id }) => id);
  if (offer && known.some((id) => !offer.known.includes(id))) setOffer(undefined);
  const invite = () => call('POST /devices/pairings', {}).then((pairing) => setOffer({ pairing, known }), showError);
  useQuery('GET /devices', {}, { pollMs: offer !== undefined && POLL_MS });
  return (
    <>
      <Button onClick={invite}>
        <QrCode />
        Pair a device
      </Button>
      <Dialog
        open={Boolean(offer)}
        onClose={() => setOffer(undefined)}
        title="Pair a device"
        description="Scan the code, or open the link there. It works once, for ten minutes."
      >
        {offer && <Invitation pairing={offer.pairing} onRenew={invite} />}
      </Dialog>
    </>
  );
}

export function Devices() {
  const session = useSession().data;
  const list = useQuery('GET /devices', {});
  const revoke = (id: string) => call('DELETE /devices/:id', { id }).catch(showError).finally(refresh);
  return (
    <Fetched what="devices" from={list}>
      {(devices) => (
        <>
          {session && !session.remoteUrl && (
            <Notice>
              Only this computer can reach Coppice. To pair a device, start it with{' '}
              <code className="font-mono text-xs whitespace-nowrap">--host 0.0.0.0</code> on a network that you trust,
              or behind a TLS proxy with <code className="font-mono text-xs whitespace-nowrap">--public-url</code>.
            </Notice>
          )}
          <Group
            title="Paired devices"
            about={
              session?.owner === false
                ? 'Only the owner can pair and revoke them.'
                : 'Each can read every chat and run commands as you.'
            }
            action={session?.owner && session.remoteUrl && <PairDevice devices={devices} />}
          >
            {devices.map(({ id, name, pairedAt, seenAt }) => (
              <Row key={id} label={name} about={`Paired ${formatMoment(pairedAt)} · Last seen ${formatMoment(seenAt)}`}>
                {session?.owner && (
                  <GuardedButton variant="danger" onClick={() => revoke(id)}>
                    Revoke
                  </GuardedButton>
                )}
              </Row>
            ))}
            {devices.length === 0 && (
              <Empty icon={<Smartphone />} title="No devices yet">
                Pair a phone to answer approvals away from your desk.
              </Empty>
            )}
          </Group>
        </>
      )}
    </Fetched>
  );
}
