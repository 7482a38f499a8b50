import type { FailReason } from '../../protocol/agent.ts';
import type { Answer } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';

/**
 * Why a run's signal aborted. Only `stop` is final. After an `interrupt` the model stays silent until there is mail,
 * after a `restart` it begins its reply again, and after a `timeout` it is asked for a last summary.
 */
export type AbortKind = 'stop' | 'interrupt' | 'restart' | 'timeout';

/** The `reason` of a run's signal. */
export class Aborted extends Error {
  override readonly name = 'AbortError';

  constructor(readonly kind: AbortKind) {
    super(`The work was aborted (${kind}).`);
  }
}

/** Ends the run as `failed`. */
export class Failure extends Error {
  constructor(
    readonly reason: FailReason,
    detail: string,
  ) {
    super(detail);
  }
}

/** A call that the gate did not let through. */
export class Refusal extends UserError {
  constructor(
    message: string,
    readonly answer?: Answer,
  ) {
    super(message);
  }
}

/** Leaves a call without a result, to be taken up again when its agent is resumed. */
export class StaysOpen extends Error {}
