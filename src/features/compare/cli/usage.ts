import { AGENT_OR_LATEST, type FeatureUsage, JSON_FLAG, lazyAction } from '../../../cli/usage/flags.ts';

export const usage: FeatureUsage = {
  before: 'diff',
  declare(program) {
    program
      .commandsGroup('Follow a chat:')
      .command('compare')
      .description('show how the attempts of a comparison stand')
      .argument(...AGENT_OR_LATEST)
      .option('--diff', 'print their diffs side by side')
      .option(...JSON_FLAG)
      .action(lazyAction(() => import('./compare.ts'), 'compare'));
  },
};
