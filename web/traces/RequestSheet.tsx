import { Info, X } from 'lucide-react';
import { useMemo } from 'react';
import { VList } from 'virtua';
import type { SentRequest } from '../../src/protocol/api/traces.ts';
import { useQuery } from '../data/index.ts';
import { IconButton } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Sheet } from '../ui/Dialog.tsx';
import { Facts } from '../ui/Facts.tsx';
import { formatBytes } from '../ui/format.ts';
import { Empty, Loading } from '../ui/States.tsx';

/** An image is one very long line, which a browser would be slow to wrap whole. */
const PIECE = /[^\n]{1,4000}/g;

function Body({ request: { host, model, wire, path, body, exact } }: { request: SentRequest }) {
  const lines = useMemo(() => JSON.stringify(JSON.parse(body), null, 2).match(PIECE) ?? [], [body]);
  const facts = { To: host, Model: model, Wire: `${wire}, ${path}`, Size: formatBytes(new Blob([body]).size) };
  return (
    <>
      <Facts facts={facts} className="border-b px-4 py-3" />
      {!exact && (
        <p className="border-b bg-attention/5 px-4 py-2 text-attention">
          This differs from what was sent: Coppice or the model's settings have changed since.
        </p>
      )}
      <VList
        data={lines}
        role="group"
        aria-label="Request body"
        tabIndex={0}
        className="min-h-0 flex-1 bg-side py-2 -outline-offset-2"
      >
        {(line, index) => (
          <div
            key={index}
            style={{ paddingLeft: `calc(1rem + ${Math.max(0, line.search(/\S/)) / 2}ch)` }}
            className="pr-4 font-mono text-xs leading-5 wrap-anywhere whitespace-pre-wrap"
          >
            {line.trimStart()}
          </div>
        )}
      </VList>
    </>
  );
}

/** What one model call sent, and to whom. */
export function RequestSheet({ step, onClose }: { step: number; onClose(): void }) {
  const { data, error } = useQuery('GET /entries/:id/request', { id: String(step) });
  return (
    <Sheet place="right" aria-label="Request" open onClose={onClose} className="max-md:h-[88dvh]">
      <div className="flex h-11 shrink-0 items-center gap-1 border-b pr-2 pl-4">
        <h2 className="flex-1 font-medium">Request</h2>
        {data && <CopyButton label="Copy the body as sent" text={data.body} />}
        <IconButton label="Close" keys="escape" onClick={onClose}>
          <X />
        </IconButton>
      </div>
      {data ? (
        <Body request={data} />
      ) : error ? (
        <Empty icon={<Info />} title="This request cannot be shown">
          {error}
        </Empty>
      ) : (
        <Loading />
      )}
    </Sheet>
  );
}
