import { type Command, Option } from 'commander';
import {
  AGENT_OR_LATEST,
  CHECK_FLAG,
  deltasFlag,
  EVENTS_FLAG,
  type FeatureUsage,
  JSON_FLAG,
  lazyAction,
  WAIT_FLAG,
  wholeNumber,
} from '../../../cli/usage/flags.ts';

const withPoint = (command: Command): Command =>
  command
    .addOption(new Option('--turn <number>', 'to just before this turn').argParser(wholeNumber(1, 1e9)))
    .addOption(
      new Option('--step <number>', 'to just before this step').argParser(wholeNumber(1, 1e9)).conflicts('turn'),
    );

export const usage: FeatureUsage = {
  before: 'bisect',
  declare(program) {
    program.commandsGroup('Go back:');
    const code = () => import('./rewind.ts');
    program
      .command('history')
      .description('list the turns of a chat, or the steps of an agent, with the files of each')
      .argument(...AGENT_OR_LATEST)
      .option('--steps', "list a chat's steps too")
      .option('--abandoned', 'print what rewinds have left behind')
      .option(...JSON_FLAG)
      .action(lazyAction(() => import('./history.ts'), 'history'));

    withPoint(program.command('rewind'))
      .description('take the files and the conversation back to before a turn or a step')
      .argument(...AGENT_OR_LATEST)
      .addOption(new Option('--files-only', 'leave the conversation as it is').conflicts('conversationOnly'))
      .option('--conversation-only', 'leave the files as they are')
      .addOption(
        new Option('--undo', "undo the chat's latest rewind").conflicts([
          'turn',
          'step',
          'filesOnly',
          'conversationOnly',
        ]),
      )
      .option('--dry-run', 'only show what would change')
      .option('-y, --yes', 'do not ask first')
      .option(...JSON_FLAG)
      .action(lazyAction(code, 'rewind'));

    withPoint(program.command('retry'))
      .description('rewind, and go on from there')
      .argument(...AGENT_OR_LATEST)
      .option('-m, --message <text>', "in place of the turn's message, or a note at a step; - reads it from stdin")
      .option('--edit', "change the turn's message in your editor")
      .option('--model <provider/id>', 'go on with this model')
      .addOption(new Option('--compare <models>', 'go on with each of these, in private checkouts').conflicts('model'))
      .option(...CHECK_FLAG)
      .option('--keep-files', 'leave the files as they are')
      .option('-y, --yes', 'do not ask first')
      .option(...WAIT_FLAG)
      .option(...EVENTS_FLAG)
      .addOption(deltasFlag())
      .action(lazyAction(code, 'retry'));
  },
};
