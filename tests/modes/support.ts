import { call } from '../support/coppice.ts';

/** The key of the goal reviewer's script: its brief has this heading, which must be longer than the goal's key. */
export const REVIEWER = '# Check results';
export const verdict = (word, reason = 'Because.') => JSON.stringify({ verdict: word, reason });

export const threads = (...markers) =>
  call('research', { threads: markers.map((marker) => ({ title: marker, question: marker })) });

export const phasesOf = (events) => events.flatMap(({ progress }) => progress?.phase ?? []);

/** A reply that is held the first time that it is asked for, and is `then` after that. */
export function heldOnce(held, then) {
  let asked = 0;
  return () => (asked++ === 0 ? held.reply : then);
}

export async function crash(running) {
  running.signal('SIGKILL');
  await running.exited;
}
