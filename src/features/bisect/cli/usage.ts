import { AGENT_OR_LATEST, type FeatureUsage, JSON_FLAG, lazyAction, wholeNumber } from '../../../cli/usage/flags.ts';
import { BISECT_SECONDS } from '../../../protocol/bisect.ts';

export const usage: FeatureUsage = {
  before: 'config',
  declare(program) {
    program
      .commandsGroup('Go back:')
      .command('bisect')
      .description('find the step of an agent that broke a check')
      .argument(...AGENT_OR_LATEST)
      .requiredOption('--check <command>', 'a command that fails once it is broken; it runs in a private checkout')
      .option(
        '--timeout <seconds>',
        `for each run of it; ${BISECT_SECONDS.usual} by default`,
        wholeNumber(1, BISECT_SECONDS.most),
      )
      .option(...JSON_FLAG)
      .action(lazyAction(() => import('./bisect.ts'), 'bisect'));
  },
};
