import type { ChildProcess } from 'node:child_process';
import { AwakeTimer } from '../../time/awake.ts';

/** As the `timeout` of `spawn`, on the awake clock. */
export function killAfter(child: ChildProcess, ms: number): void {
  const deadline = new AwakeTimer(ms, () => child.kill());
  child.once('close', () => deadline.cancel());
}
