// Writes a reply's frames: { at: tokens elapsed, data, closesCall?, ending?, alone? }.
import { setTimeout as sleep } from 'node:timers/promises';

const BREAKS = ['drop', 'hang', 'keepAlive', 'error'];
const OVERLOADED = { type: 'overloaded_error', message: 'Overloaded' };

/** The index of the frame before which the reply's `holdAfter`, `dropAfterCall` or the like strikes, else -1. */
function strikesAt(frames, reply, kind) {
  const tokens = reply[`${kind}After`];
  let calls = reply[`${kind}AfterCall`];
  if (calls !== undefined) return frames.findIndex((frame) => frame.closesCall && --calls === 0) + 1;
  if (tokens === undefined) return -1;
  const index = frames.findIndex((frame) => frame.at > tokens || frame.ending);
  return index < 0 ? frames.length : index;
}

/** Keeps to a fixed timetable, so a late timer catches up instead of stretching the reply. */
export async function play(res, frames, entry, options) {
  const { firstTokenMs = 0, until, wire, reply, type, onBegin } = options;
  let { tokensPerSecond = Infinity } = options;
  let origin = performance.now() + firstTokenMs;
  let next = 0;
  const due = (frame) => origin + (frame.at * 1000) / tokensPerSecond;
  until?.then(() => {
    tokensPerSecond = Infinity;
  });

  /** Sends the frames before `stop`, but returns the last write's data for the caller to send. */
  async function advance(stop) {
    while (!res.destroyed) {
      const now = performance.now();
      let out = '';
      while (next < stop && due(frames[next]) <= now) {
        const frame = frames[next++];
        if (frame.closesCall) entry.toolCallEnds.push(now);
        out = frame.alone ? frame.data : out + frame.data;
        if (frame.alone) break;
      }
      if ((out.length || next === stop) && entry.firstByte === null) {
        entry.firstByte = now;
        onBegin?.();
        res.writeHead(200, { 'content-type': type, 'request-id': `req_${entry.id}` });
      }
      if (next === stop) return out;
      if (out.length) res.write(out);
      await sleep(Math.max(1, due(frames[next]) - now), null, { ref: false });
    }
    return '';
  }

  const hold = strikesAt(frames, reply, 'hold');
  if (hold >= 0) {
    res.write(await advance(hold));
    const held = performance.now();
    reply.onHold?.();
    await reply.release;
    origin += performance.now() - held;
  }
  const fault = BREAKS.find((kind) => strikesAt(frames, reply, kind) >= 0);
  const out = await advance(fault ? Math.max(next, strikesAt(frames, reply, fault)) : frames.length);
  if (res.destroyed) return;
  if (fault === 'hang' || fault === 'keepAlive') res.write(out);
  else entry.end = performance.now();
  if (fault === 'keepAlive') {
    const timer = setInterval(() => res.write(wire.keepAlive), 10);
    res.on('close', () => clearInterval(timer));
  } else if (fault === 'drop') {
    entry.dropped = true;
    res.write(out, () => res.destroy());
  } else if (fault === 'error') res.end(out + wire.error(reply.error ?? OVERLOADED));
  else if (!fault) res.end(out);
}
