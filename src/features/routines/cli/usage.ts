import type { Command } from 'commander';
import {
  defaultCommand,
  deltasFlag,
  EVENTS_FLAG,
  type FeatureUsage,
  JSON_FLAG,
  lazyAction,
  withChatFlags,
} from '../../../cli/usage/flags.ts';

export const usage: FeatureUsage = {
  before: 'mcp',
  declare(program) {
    program.commandsGroup('Work:');
    const routine = program.command('routine').description('saved prompts, run by hand or on a schedule');
    const code = () => import('./routine.ts');
    const named = (verb: string): Command => routine.command(verb).argument('<name>', "the routine's name");
    const saving = (verb: string): Command =>
      withChatFlags(named(verb))
        .option('--cron <pattern>', "when a server runs it, such as '0 9 * * 1-5'; '' for only by hand")
        .option('--time-zone <name>', "such as Europe/Berlin; by default this machine's");

    defaultCommand(routine, 'list')
      .description("list the folder's routines")
      .option(...JSON_FLAG)
      .action(lazyAction(code, 'list'));
    saving('add').argument('<prompt...>', 'its task').description('save a routine').action(lazyAction(code, 'add'));
    saving('edit')
      .argument('[prompt...]', 'its new task')
      .description('change its prompt, schedule or settings')
      .action(lazyAction(code, 'edit'));
    named('run')
      .description('run it now, and print the answer')
      .option(...EVENTS_FLAG)
      .addOption(deltasFlag())
      .action(lazyAction(code, 'run'));
    named('history')
      .description('list its runs, newest first')
      .option(...JSON_FLAG)
      .action(lazyAction(code, 'history'));
    named('pause').description('pause its schedule').action(lazyAction(code, 'pause'));
    named('resume').description('resume its schedule').action(lazyAction(code, 'resume'));
    named('remove').description('delete it, and keep its runs').action(lazyAction(code, 'remove'));
  },
};
