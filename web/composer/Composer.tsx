import { ArrowUp, Paperclip, X } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import type { Attachment } from '../../src/protocol/record.ts';
import { useAction } from '../keyboard/actions.ts';
import { isEnter } from '../keyboard/isEnter.ts';
import { AttachmentChip } from '../record/Attachments.tsx';
import { IconButton } from '../ui/Button.tsx';
import { cx } from '../ui/cx.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { isTouch } from '../ui/isTouch.ts';
import { useMentions } from './useMentions.tsx';
import { type Delivery, useMessage } from './useMessage.ts';
import { useSlashCommands } from './useSlashCommands.tsx';

/** In a narrow box the controls leave the pickers their row, and stand far from Send. */
const OWN_ROW = '@max-xl:order-first @max-xl:basis-full @max-xl:flex-row-reverse @max-xl:justify-end';

interface Props {
  /** Names its unsent message. Key the composer by it. */
  name: string;
  placeholder: string;
  folder?: string;
  chatId?: string;
  delivery: Delivery;
  /** No message can be sent. The box is there only for what the user had written. */
  locked?: boolean;
  /** It stands in a sheet, over the page's own box. */
  inSheet?: boolean;
  /** Stands above the message. */
  fields?(attachments: Attachment[]): ReactNode;
  pickers?: ReactNode;
  /** Ends the row of the pickers. */
  status?: ReactNode;
  /** Stands beside Send. */
  controls?: ReactNode;
}

export function Composer(props: Props) {
  const { name, placeholder, folder, chatId, delivery, locked, inSheet, fields, pickers, status, controls } = props;
  const message = useMessage(name, delivery);
  const { text, attachments, change, attach } = message;
  const box = useRef<HTMLTextAreaElement>(null);
  const files = useRef<HTMLInputElement>(null);
  const [caret, setCaret] = useState(0);
  useAction('compose', () => box.current?.focus());
  useEffect(() => {
    if (!isTouch() && !inSheet && !document.activeElement?.closest('[role=alertdialog]')) box.current?.focus();
  }, [inSheet]);

  function insert(start: number, completion: string): void {
    const end = start + completion.length;
    flushSync(() => {
      change({ text: text.slice(0, start) + completion + text.slice(caret) });
      setCaret(end);
    });
    box.current?.setSelectionRange(end, end);
  }
  const mentions = useMentions({ text, caret, folder, chatId, insert });
  const commands = useSlashCommands({ text, caret, folder, insert });

  function onKeyDown(event: KeyboardEvent): void {
    if (commands.onKeyDown(event) || mentions.onKeyDown(event) || !isEnter(event)) return;
    if (isTouch() && !event.metaKey && !event.ctrlKey) return;
    event.preventDefault();
    if (!locked) message.send();
  }

  function take(event: { preventDefault(): void }, data: DataTransfer | null): void {
    // Office programs copy a picture of the text along with the text.
    if (!data?.files.length || data.types.includes('text/rtf')) return;
    event.preventDefault();
    attach([...data.files]);
  }

  // Anywhere on the page, or the browser would open a file that just misses the box.
  const onDrop = useEffectEvent((event: DragEvent) => event.defaultPrevented || take(event, event.dataTransfer));
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener('dragover', (event) => event.dataTransfer?.types.includes('Files') && event.preventDefault(), {
      signal,
    });
    addEventListener('drop', onDrop, { signal, capture: inSheet });
    return () => listening.abort();
  }, [inSheet]);

  return (
    <form
      onSubmit={(event) => event.preventDefault()}
      className="@container relative z-10 rounded-xl border border-line-strong bg-raised shadow-xs transition-colors has-[textarea:focus]:border-muted/60"
    >
      {mentions.list}
      {commands.list}
      {fields?.(attachments)}
      <div className="flex flex-wrap gap-x-2 gap-y-1.5 px-3 pt-3 empty:hidden">
        {attachments.map((attachment) => (
          <div key={attachment.id} className="flex items-center">
            <AttachmentChip attachment={attachment} />
            <IconButton
              guarded
              label={`Remove ${attachment.name}`}
              onClick={() => change({ attachments: attachments.filter((other) => other !== attachment) })}
            >
              <X className="size-3.5" />
            </IconButton>
          </div>
        ))}
      </div>
      {message.error && (
        <p role="alert" className="px-3.5 pt-2 text-xs wrap-anywhere text-danger">
          {message.error}
        </p>
      )}
      {/* Without pickers, all of it fits one row where height is short. */}
      <div className={pickers ? undefined : 'short:flex short:items-end'}>
        <textarea
          ref={box}
          aria-label="Message"
          placeholder={placeholder}
          value={text}
          onChange={({ target }) => {
            change({ text: target.value });
            setCaret(target.selectionStart);
          }}
          onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
          onKeyDown={onKeyDown}
          onPaste={(event) => take(event, event.clipboardData)}
          className="block field-sizing-content max-h-[35dvh] min-h-13 w-full resize-none px-3.5 pt-3 pb-1 text-base outline-none pointer-coarse:text-lg short:min-h-0 short:self-center short:pt-2"
          {...mentions.input}
          {...commands.input}
        />
        {commands.hint}
        <div className="flex shrink-0 flex-wrap items-center gap-1 p-2 pt-1 short:p-1">
          <div className={cx('flex items-center @lg:gap-0.5', pickers ? 'min-w-0 flex-1' : 'grow')}>
            <input
              ref={files}
              type="file"
              multiple
              hidden
              onChange={({ target }) => {
                attach([...(target.files ?? [])]);
                target.value = '';
              }}
            />
            <IconButton label="Attach files" onClick={() => files.current?.click()}>
              <Paperclip className="size-3.5" />
            </IconButton>
            {pickers}
            {status}
          </div>
          <div className={cx('flex gap-1 empty:hidden pointer-coarse:pr-6', Boolean(pickers) && OWN_ROW)}>
            {controls}
          </div>
          <IconButton
            label="Send"
            keys="enter"
            variant="primary"
            className="ml-1"
            disabled={!message.ready || locked}
            onClick={message.send}
          >
            {message.busy ? <Glyph name="running" /> : <ArrowUp />}
          </IconButton>
        </div>
      </div>
    </form>
  );
}
