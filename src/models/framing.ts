import { createParser } from 'eventsource-parser';
import { ProviderError } from './errors.ts';
import { MAX_REPLY_CHARS } from './reply-builder.ts';
import type { Wire } from './wires/wire.ts';

type Take = (text: string) => void;

/** What a reader throws on an event that is not JSON, has the wrong shape, or is nested without end. */
const GARBLED = [SyntaxError, TypeError, RangeError];

/** Some servers close without ending their last event, so this is fed after every stream. */
export const LAST_CHUNK = '\n\n';

const tooLong = () => new ProviderError('oversized', 'one event ran past 8 MiB');

function events(onEvent: Take): Take {
  const onError = ({ type }: { type: string }) => {
    if (type === 'max-buffer-size-exceeded') throw tooLong();
  };
  return createParser({ onEvent: ({ data }) => data && onEvent(data), onError, maxBufferSize: MAX_REPLY_CHARS }).feed;
}

function lines(onEvent: Take): Take {
  let rest = '';
  return (chunk) => {
    const whole = chunk.split('\n');
    whole[0] = rest + whole[0];
    rest = whole.pop() ?? '';
    if (rest.length > MAX_REPLY_CHARS) throw tooLong();
    for (const line of whole) if (line.trim()) onEvent(line);
  };
}

/** Cuts a response's chunks into events. Readers trust an event's shape, so one that trips them is a ProviderError. */
export function splitter(framing: Wire['framing'], onEvent: Take): Take {
  const feed = framing === 'events' ? events(onEvent) : lines(onEvent);
  return (chunk) => {
    try {
      feed(chunk);
    } catch (error) {
      throw GARBLED.some((kind) => error instanceof kind) ? new ProviderError('broken', 'a garbled event') : error;
    }
  };
}
