/** A failure that the caller can mend. Its message names the cause and the fix, and is shown without a stack. */
export class UserError extends Error {
  constructor(
    message: string,
    readonly code: 'invalid' | 'not_found' | 'conflict' | 'unreachable' = 'invalid',
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
