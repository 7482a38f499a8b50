import type { Duplex } from 'node:stream';

/** Joins two connections. Each direction ends by itself, since a client may stop sending and still await its answer. */
export function splice(one: Duplex, other: Duplex): void {
  const directions: [Duplex, Duplex][] = [
    [one, other],
    [other, one],
  ];
  for (const [from, to] of directions) {
    from.allowHalfOpen = true;
    from.on('error', () => to.destroy());
    from.on('close', () => to.end(() => to.destroy()));
    from.pipe(to);
  }
  if (one.destroyed) other.destroy();
}
