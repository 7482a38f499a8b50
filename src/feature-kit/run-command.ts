import { UserError } from '../protocol/errors.ts';
import { type CallContext, Refusal, type Result } from '../runtime/index.ts';
import { KEY_MASK } from '../tools/secrets/masks.ts';
import { bash } from '../tools/shell/bash.ts';

const SECONDS = 900;

type CommandAccess = 'write' | 'network' | 'full';

interface CommandOptions {
  access?: CommandAccess;
  seconds?: number;
  /** Hears that the access which it lacked was refused. The result is then that of the run without it. */
  onRefusal?(refusal: Refusal): void;
}

/**
 * Runs a command that no model is there to retry. Where the sandbox was in its way, it is run
 * again with the access that it lacked, if the gate allows that.
 */
export async function runCommand(
  command: string,
  context: CallContext,
  { access, seconds = SECONDS, onRefusal }: CommandOptions = {},
): Promise<Result> {
  if (context.redactor.find(command).some(({ mask }) => mask === KEY_MASK)) {
    throw new UserError(
      'The command holds a provider key, which would go on record. Have it read the key from a file.',
    );
  }
  let granted: CommandAccess | undefined;
  function attempt(wanted: CommandAccess | Result['lacked']): Promise<Result> {
    if (wanted !== 'answer') granted = wanted;
    return context.run.tools.run(bash, { command, access: granted, timeout: seconds }, context);
  }
  let result = await attempt(access);
  const tried = new Set<CommandAccess | Result['lacked']>([access]);
  while (result.error && result.lacked && !tried.has(result.lacked) && !context.signal.aborted) {
    tried.add(result.lacked);
    try {
      result = await attempt(result.lacked);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      onRefusal?.(error);
      return { ...result, text: `${result.text}\n${error.message}` };
    }
  }
  return result;
}
