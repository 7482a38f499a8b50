import { collect, type FeatureUsage, lazyAction, wholeNumber } from '../../../cli/usage/flags.ts';

export const usage: FeatureUsage = {
  before: 'list',
  declare(program) {
    program
      .commandsGroup('Work:')
      .command('worker')
      .description("do sub-agents' work for a Coppice on another machine, through Temporal")
      .option('--temporal <address>', "Temporal's HOST:PORT; by default workers.temporal")
      .option('--pool <name>', 'a pool to serve, in place of default; may be repeated', collect)
      .option('--capacity <count>', 'sub-agents at once from each pool; by default one a core', wholeNumber(1, 500))
      .option('--name <name>', "how it is shown; by default the machine's name")
      .action(lazyAction(() => import('./worker.ts'), 'worker'));
  },
};
