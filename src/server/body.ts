import type { Context } from 'hono';
import { UserError } from '../protocol/errors.ts';
import { HttpError } from './errors.ts';

const JSON_MB = 4;
const JSON_LEVELS = 100;

/** A form on another site cannot send any type but its own three. */
export function requireType(c: Context, type: string): void {
  if (c.req.header('content-type')?.split(';')[0]?.trim().toLowerCase() === type) return;
  throw new HttpError(`Send the body with Content-Type: ${type}.`, 'unsupported');
}

/** Stops reading as soon as the body is known to be past the limit. */
export async function readBody(c: Context, limit: number, refusal: string): Promise<Buffer> {
  if (Number(c.req.header('content-length')) > limit) throw new HttpError(refusal, 'too_large');
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling would close the connection before the refusal is sent.
  for await (const chunk of c.req.raw.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > limit) throw new HttpError(refusal, 'too_large');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

const isDeeperThan = (levels: number, value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (levels === 0 || Object.values(value).some((part) => isDeeperThan(levels - 1, part)));

function parse(bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    throw new UserError('The body is not valid JSON in UTF-8.');
  }
}

export async function readJson(c: Context): Promise<unknown> {
  const value = parse(
    await readBody(c, JSON_MB * 1024 * 1024, `The request is larger than the limit of ${JSON_MB} MB.`),
  );
  if (isDeeperThan(JSON_LEVELS, value))
    throw new UserError(`The body is nested past the limit of ${JSON_LEVELS} levels.`);
  return value;
}
