import type { FailReason } from '../../protocol/agent.ts';

/** Ends the run as `failed`. */
export class Failure extends Error {
  constructor(
    readonly reason: FailReason,
    detail: string,
  ) {
    super(detail);
  }
}

/** Leaves a call without a result, to be taken up again when its agent is resumed. */
export class StaysOpen extends Error {}
