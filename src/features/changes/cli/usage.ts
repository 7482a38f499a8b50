import {
  AGENT,
  AGENT_OR_LATEST,
  type FeatureUsage,
  JSON_FLAG,
  lazyAction,
  wholeNumber,
} from '../../../cli/usage/flags.ts';

export const usage: FeatureUsage = {
  before: 'bisect',
  declare(program) {
    program.commandsGroup('Follow a chat:');
    for (const [name, about] of [
      ['diff', 'print what an agent and its sub-agents have changed'],
      ['merge', "merge an agent's private checkout into its parent's files"],
      ['undo', "take back an agent's edits or its merge, and keep everyone else's"],
    ] as const) {
      const command = program.command(name).description(about);
      if (name === 'diff') command.argument(...AGENT_OR_LATEST);
      else command.argument('<id>', AGENT);
      if (name === 'diff') command.option('--step <number>', 'only what this step changed', wholeNumber(1, 1e9));
      if (name === 'merge') command.option('--keep-both', 'where both have added lines at the same place, keep both');
      command.option(...JSON_FLAG).action(lazyAction(() => import('./changes.ts'), name));
    }
  },
};
