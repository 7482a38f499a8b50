import { useState } from 'react';
import { MESSAGE_ATTACHMENTS } from '../../src/protocol/api/views.ts';
import { messageOf } from '../../src/protocol/errors.ts';
import type { Attachment } from '../../src/protocol/record.ts';
import { upload } from '../data/index.ts';

interface Unsent {
  text: string;
  attachments: Attachment[];
}

export type Send = (message: { text: string; attachments: string[] }) => Promise<unknown>;

/** A message being written. It survives navigation and reloads, and goes only once the server has taken it. */
export function useMessage(name: string, deliver: Send) {
  const key = `coppice.unsent.${name}`;
  const [box] = useState((): { now: Unsent } => ({
    now: JSON.parse(sessionStorage.getItem(key) ?? '{"text":"","attachments":[]}'),
  }));
  const [unsent, setUnsent] = useState(box.now);
  const [uploading, setUploading] = useState(0);
  const [sending, setSending] = useState(false);
  const [error, setError] = useState<string>();

  function change(part: Partial<Unsent>): void {
    box.now = { ...box.now, ...part };
    setUnsent(box.now);
    try {
      sessionStorage.setItem(key, JSON.stringify(box.now));
    } catch {
      // A text past the browser's quota is still in the box.
    }
  }

  function attach(files: File[]): void {
    if (box.now.attachments.length + uploading + files.length > MESSAGE_ATTACHMENTS) {
      setError(`A message takes up to ${MESSAGE_ATTACHMENTS} attachments. For more, put them in the project's folder.`);
      return;
    }
    setError(undefined);
    for (const file of files) {
      setUploading((count) => count + 1);
      upload(file)
        .then((added) => change({ attachments: [...box.now.attachments.filter(({ id }) => id !== added.id), added] }))
        .catch((failure) => setError(messageOf(failure)))
        .finally(() => setUploading((count) => count - 1));
    }
  }

  const ready = !sending && !uploading && (unsent.text.trim() !== '' || unsent.attachments.length > 0);

  async function send(): Promise<void> {
    if (!ready) return;
    const { text, attachments } = unsent;
    setSending(true);
    setError(undefined);
    try {
      await deliver({ text: text.trim(), attachments: attachments.map(({ id }) => id) });
      // Whatever was added meanwhile is the start of the next message.
      change({
        text: box.now.text.startsWith(text) ? box.now.text.slice(text.length) : box.now.text,
        attachments: box.now.attachments.filter((each) => !attachments.includes(each)),
      });
    } catch (failure) {
      setError(`Not sent. ${messageOf(failure)}`);
    }
    setSending(false);
  }

  return { ...unsent, change, attach, send, ready, busy: sending || uploading > 0, error };
}
