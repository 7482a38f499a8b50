import { setImmediate as nextTick } from 'node:timers/promises';

const SLICE_SECONDS = 0.004;

let sliceEndsAt = 0;

/** For each round of a long loop. Once the loop has run for a few milliseconds, all else that waits gets its turn. */
export async function giveWay(): Promise<void> {
  if (process.uptime() < sliceEndsAt) return;
  await nextTick();
  sliceEndsAt = process.uptime() + SLICE_SECONDS;
}

/** `Buffer.concat`, giving way in between. Merely touching many megabytes of new memory takes long. */
export async function concatPaced(parts: Buffer[]): Promise<Buffer> {
  const whole = Buffer.allocUnsafe(parts.reduce((sum, { length }) => sum + length, 0));
  let filled = 0;
  for (const part of parts) {
    await giveWay();
    filled += part.copy(whole, filled);
  }
  return whole;
}

/** `items.map`, one item after the other, giving way in between. */
export async function mapPaced<Item, Value>(
  items: Iterable<Item>,
  work: (item: Item) => Value | Promise<Value>,
): Promise<Value[]> {
  const values: Value[] = [];
  for (const item of items) {
    await giveWay();
    values.push(await work(item));
  }
  return values;
}
