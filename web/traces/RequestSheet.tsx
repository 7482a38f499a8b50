import { Info, Search, X } from 'lucide-react';
import { useEffect, useMemo, useRef, useState } from 'react';
import { VList, type VListHandle } from 'virtua';
import type { SentRequest } from '../../src/protocol/api/traces.ts';
import { useQuery } from '../data/index.ts';
import { useAction } from '../keyboard/actions.ts';
import { Find } from '../record/Find.tsx';
import { IconButton } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Sheet } from '../ui/Dialog.tsx';
import { Facts } from '../ui/Facts.tsx';
import { formatBytes } from '../ui/format.ts';
import { Empty, Loading } from '../ui/States.tsx';
import { type Match, useMarks } from '../ui/useMarks.ts';

/** An image is one very long line, which a browser would be slow to wrap whole. Text is cut where its own lines end. */
const PIECE = /[^\n]{1,4000}(?:$|\\n)|[^\n]{1,4000}/gm;

interface BodyProps {
  request: SentRequest;
  finding: boolean;
  onCloseFind(): void;
}

const pieceText = ({ text }: { key: string; text: string }): string => text;

function Body({ request: { host, model, wire, path, body, exact }, finding, onCloseFind }: BodyProps) {
  const lines = useMemo(
    () =>
      [...JSON.stringify(JSON.parse(body), null, 2).matchAll(PIECE)].map(([text], at) => ({ key: String(at), text })),
    [body],
  );
  const list = useRef<VListHandle>(null);
  const [found, setFound] = useState<Match>();
  const marks = useMarks(finding ? found : undefined);
  useEffect(() => {
    if (found) list.current?.scrollToIndex(Number(found.key), { align: 'center' });
  }, [found]);
  const facts = { To: host, Model: model, Wire: `${wire}, ${path}`, Size: formatBytes(new Blob([body]).size) };
  return (
    <>
      <Facts facts={facts} className="border-b px-4 py-3" />
      {!exact && (
        <p className="border-b bg-attention/5 px-4 py-2 text-attention">
          This differs from what was sent: Coppice or the model's settings have changed since.
        </p>
      )}
      <div className="relative flex min-h-0 flex-1 flex-col">
        {finding && (
          <Find label="Find in request" rows={lines} textOf={pieceText} onFound={setFound} onClose={onCloseFind} />
        )}
        <VList
          ref={list}
          data={lines}
          role="group"
          aria-label="Request body"
          tabIndex={0}
          className="min-h-0 flex-1 bg-side py-2 -outline-offset-2"
        >
          {({ key, text }) => (
            <div
              key={key}
              ref={key === found?.key ? marks : undefined}
              style={{ paddingLeft: `calc(1rem + ${Math.max(0, text.search(/\S/)) / 2}ch)` }}
              className="pr-4 font-mono text-xs leading-5 wrap-anywhere whitespace-pre-wrap"
            >
              {text.trimStart()}
            </div>
          )}
        </VList>
      </div>
    </>
  );
}

/** What one model call sent, and to whom. */
export function RequestSheet({ step, onClose }: { step: number; onClose(): void }) {
  const { data, error } = useQuery('GET /entries/:id/request', { id: String(step) });
  const [finding, setFinding] = useState(false);
  useAction('find', () => setFinding(true));
  return (
    <Sheet place="right" aria-label="Request" open onClose={onClose} className="max-md:h-[88dvh]">
      <div className="flex h-11 shrink-0 items-center gap-1 border-b pr-2 pl-4">
        <h2 className="flex-1 font-medium">Request</h2>
        {data && (
          <IconButton label="Find" keys="mod+f" onClick={() => setFinding(true)}>
            <Search />
          </IconButton>
        )}
        {data && <CopyButton label="Copy the body as sent" text={data.body} />}
        <IconButton label="Close" keys="escape" onClick={onClose}>
          <X />
        </IconButton>
      </div>
      {data ? (
        <Body request={data} finding={finding} onCloseFind={() => setFinding(false)} />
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
