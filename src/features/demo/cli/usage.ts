import { type FeatureUsage, lazyAction } from '../../../cli/usage/flags.ts';

export const usage: FeatureUsage = {
  before: 'acp',
  declare(program) {
    program
      .commandsGroup('Work:')
      .command('demo')
      .description('see isolated sub-agents, a check, a merge and a rewind in a scratch project, offline')
      .action(lazyAction(() => import('./demo.ts'), 'demo'));
  },
};
