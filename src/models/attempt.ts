import type { ClientRequest, IncomingMessage } from 'node:http';
import type { Draft } from './draft.ts';
import { Fault, httpFault } from './faults.ts';
import { LAST_CHUNK, splitter } from './framing.ts';
import { networkFault, readBody } from './http.ts';
import type { Wire } from './wires/wire.ts';

const CONNECT_MS = 20_000;
/** How long a finished reply may take to state its usage and close. */
const CLOSING_MS = 2_000;
const MAX_ERROR_CHARS = 65_536;

/** A steady clock. `performance` would load a dozen modules at start-up. */
const now = (): number => process.uptime() * 1000;

export interface Watch {
  /** Seconds allowed before the first real content, or between pieces of it. */
  allowance(begun: boolean): number;
  /** The response has begun, so the provider has read the prompt. */
  onBegin(): void;
}

/**
 * Reads one response into the draft. Resolves with the fault that ended it early, if one did, and rejects only with
 * what the listener threw. An abort destroys the socket at once.
 */
export function attempt(
  request: ClientRequest,
  wire: Wire,
  draft: Draft,
  watch: Watch,
  signal: AbortSignal,
): Promise<Fault | undefined> {
  return new Promise((resolve, reject) => {
    let over = false;
    let answered = false;
    let begun = false;
    let lastContent = now();
    // One timer, which looks at the clock when it fires: content only has to note the time.
    let timer = setTimeout(check, Math.min(CONNECT_MS, watch.allowance(false) * 1000));

    function end(fault?: Fault): void {
      if (over) return;
      over = true;
      clearTimeout(timer);
      signal.removeEventListener('abort', onAbort);
      // A connection whose response has ended is back in the pool, and is spared.
      request.destroy();
      resolve(draft.finish ? undefined : fault);
    }

    function onAbort(): void {
      end();
    }

    function checkIn(ms: number): void {
      clearTimeout(timer);
      timer = setTimeout(check, Math.min(ms, CONNECT_MS));
    }

    function check(): void {
      const seconds = watch.allowance(begun);
      const left = lastContent + seconds * 1000 - now();
      if (draft.finish) end();
      else if (request.socket?.connecting ?? true)
        end(new Fault('unreachable', `no connection to ${request.getHeader('host')}`));
      else if (left > 0) checkIn(left);
      else end(new Fault('stalled', `no ${begun ? 'more ' : ''}content for ${seconds} s`));
    }

    function stream(response: IncomingMessage): void {
      const read = wire.reader(draft);
      const feed = splitter(wire.framing, (data) => over || read(data));
      response.setEncoding('utf8').once('data', watch.onBegin);
      response.on('close', () => end(draft.finish ? undefined : new Fault('broken', 'the stream ended early')));
      response.on('data', take).on('end', () => draft.finish || take(LAST_CHUNK));

      function take(chunk: string): void {
        try {
          const finished = draft.finish;
          feed(chunk);
          if (over) return;
          if (draft.flush()) {
            lastContent = now();
            if (!begun && !over) checkIn(watch.allowance(true) * 1000);
            begun = true;
          }
          if (draft.finish && !finished && !over) checkIn(CLOSING_MS);
        } catch (error) {
          if (error instanceof Fault) end(error);
          else {
            reject(error);
            end();
          }
        }
      }
    }

    request.on('error', (error) =>
      end(answered ? new Fault('broken', 'the connection was cut') : networkFault(error, request)),
    );
    request.on('response', (response) => {
      answered = true;
      const { statusCode = 0, headers } = response;
      const page = /^(application\/json|text\/html)/.test(headers['content-type'] ?? '');
      if (statusCode === 200 && !page) stream(response);
      else readBody(response, MAX_ERROR_CHARS).then((body) => end(httpFault(statusCode, headers, body)));
    });
    signal.addEventListener('abort', onAbort);
  });
}
