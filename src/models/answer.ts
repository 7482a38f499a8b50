import type { ClientRequest, IncomingMessage } from 'node:http';
import { Fault, httpFault } from './faults.ts';
import { networkFault, readBody } from './http.ts';

const MAX_CHARS = 32 * 2 ** 20;

/** The whole body of a successful response that is not a stream. Any other outcome, an abort too, is thrown as a Fault. */
export async function answerTo(request: ClientRequest, signal: AbortSignal): Promise<string> {
  const abort = () => request.destroy(new Error('no answer'));
  signal.addEventListener('abort', abort);
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request.on('response', resolve).on('error', (error) => reject(networkFault(error, request))),
    );
    const body = await readBody(response, MAX_CHARS);
    if (body.length > MAX_CHARS) throw new Fault('error', 'its answer is past 32 MiB');
    if (response.statusCode !== 200) throw httpFault(response.statusCode ?? 0, response.headers, body);
    if (!response.complete) throw new Fault('broken', 'the answer ended early');
    return body;
  } finally {
    signal.removeEventListener('abort', abort);
  }
}
