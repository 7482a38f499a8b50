import { Download, Link2 } from 'lucide-react';
import { useEffect, useState } from 'react';
import type { PathMode, ShareOptions } from '../../src/protocol/api/shares.ts';
import type { Chat } from '../../src/protocol/chat.ts';
import { errorMessage } from '../../src/protocol/errors.ts';
import { call, fetchFile, useQuery, useSession } from '../data/index.ts';
import { Button, GuardedButton } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Dialog, DialogActions } from '../ui/Dialog.tsx';
import { download } from '../ui/download.ts';
import { Field, Input } from '../ui/Input.tsx';
import { type Option, Select } from '../ui/Select.tsx';
import { Checkbox } from '../ui/Switch.tsx';
import { useBusy } from '../ui/useBusy.ts';

const PATHS: Option<PathMode>[] = [
  { value: 'name', label: 'File name only', hint: 'index.ts' },
  { value: 'relative', label: 'From the project folder', hint: 'src/index.ts' },
  { value: 'full', label: 'In full', hint: '/home/you/project/src/index.ts' },
];

async function downloadChat(chatId: string, { paths, images }: ShareOptions): Promise<void> {
  download(`coppice-${chatId}.html`, await fetchFile(`/chats/${chatId}/export?paths=${paths}&images=${images}`));
}

/** The reader's own page, filtered by the same code. */
function Preview({ id, paths, images }: { id: string } & ShareOptions) {
  const [path, setPath] = useState<string>();
  const [notice, setNotice] = useState<string | undefined>('Preparing the preview…');
  useEffect(() => {
    call('POST /chats/:id/share/previews', { id, body: { paths, images } }).then(
      (preview) => setPath(preview.path),
      (error) => setNotice(errorMessage(error)),
    );
  }, [id, paths, images]);
  return (
    <div className="relative h-[40dvh] shrink-0 overflow-hidden rounded-lg border md:h-[48dvh]">
      {path && <iframe title="What readers see" src={path} onLoad={() => setNotice(undefined)} className="size-full" />}
      {notice && <p className="absolute inset-0 grid place-items-center bg-canvas p-4 text-muted">{notice}</p>}
    </div>
  );
}

export function ShareDialog({ chat: { id }, onClose }: { chat: Chat; onClose(): void }) {
  const { data, error, retry } = useQuery('GET /chats/:id/share', { id });
  const session = useSession().data;
  const [chosen, setChosen] = useState<ShareOptions>({ paths: 'name', images: false });
  const [busy, run] = useBusy();
  const link = data?.link;
  const { paths, images } = link ?? chosen;
  const save = (body: ShareOptions) => run(() => call('PUT /chats/:id/share', { id, body }).then(retry));
  const change = link ? save : setChosen;
  const reach = session?.remoteUrl
    ? 'Whoever has it can read this chat, with all that is added later.'
    : 'It works only on this computer. Send the file, or start Coppice with --host or --public-url.';
  return (
    <Dialog
      open
      onClose={onClose}
      title="Share chat"
      description="This is what readers see, sub-agents and tool output included. Secrets that were found show as [secret]."
      className="md:top-[4dvh]! md:max-h-[92dvh]! md:w-[min(56rem,calc(100vw-4rem))]!"
    >
      <Preview key={`${paths} ${images}`} id={id} paths={paths} images={images} />
      <Field label="Paths on this computer">
        {(control) => (
          <Select
            id={control.id}
            label="Paths on this computer"
            value={paths}
            options={PATHS}
            onChange={(value) => change({ paths: value, images })}
          />
        )}
      </Field>
      <label className="flex items-center gap-2">
        <Checkbox checked={images} onCheckedChange={(checked) => change({ paths, images: checked })} />
        Show images, in which no secret can be masked
      </label>
      {link && (
        <Field label="Read-only link" hint={reach}>
          {(control) => (
            <div className="flex items-center gap-1">
              <Input
                {...control}
                readOnly
                value={link.url}
                className="flex-1 truncate"
                onFocus={({ target }) => target.select()}
              />
              <CopyButton label="Copy link" text={link.url} />
            </div>
          )}
        </Field>
      )}
      {error && <p className="text-danger">{error}</p>}
      <DialogActions>
        <Button disabled={busy} onClick={() => run(() => downloadChat(id, { paths, images }))}>
          <Download /> Download HTML
        </Button>
        {link ? (
          <GuardedButton
            variant="danger"
            disabled={busy}
            onClick={() => run(() => call('DELETE /chats/:id/share', { id }).then(retry))}
          >
            Revoke link
          </GuardedButton>
        ) : (
          <GuardedButton variant="primary" disabled={busy || !data} onClick={() => save({ paths, images })}>
            <Link2 /> Create link
          </GuardedButton>
        )}
      </DialogActions>
    </Dialog>
  );
}
