import { type FeatureUsage, JSON_FLAG, lazyAction } from '../../../cli/usage/flags.ts';

export const usage: FeatureUsage = {
  before: 'config',
  declare(program) {
    program
      .commandsGroup('Go back:')
      .command('blame')
      .description('show the agent, step and prompt that wrote each line of a file')
      .argument('<file>', 'a text file in the folder')
      .option(...JSON_FLAG)
      .action(lazyAction(() => import('./blame.ts'), 'blame'));
  },
};
