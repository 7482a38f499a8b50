const EVENT_END = /\n\r?\n|\r\r/;

/** Passes a body on, and fails at a message that is too long. An event stream has many, and any other body is one. */
function bounded(isStream: boolean, maxBytes: number, onTooLong: () => void): TransformStream<Uint8Array, Uint8Array> {
  let size = 0;
  let tail = '';
  return new TransformStream({
    transform(chunk, next) {
      size += chunk.length;
      if (isStream) {
        const text = tail + Buffer.from(chunk).toString('latin1');
        const events = text.split(EVENT_END);
        if (events.length > 1) size = events.at(-1)?.length ?? 0;
        tail = text.slice(-2);
      }
      if (size <= maxBytes) return next.enqueue(chunk);
      onTooLong();
      throw new Error('The message is too long');
    },
  });
}

/** The SDK's HTTP transports would hold a message of any size in memory. */
export const boundedFetch =
  (maxBytes: number, onTooLong: () => void) =>
  async (url: string | URL, init?: RequestInit): Promise<Response> => {
    const response = await fetch(url, init);
    const isStream = response.ok && /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
    return response.body
      ? new Response(response.body.pipeThrough(bounded(isStream, maxBytes, onTooLong)), response)
      : response;
  };
