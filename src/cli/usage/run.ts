import { type Command, Option } from 'commander';
import { ENGINE_NAMES } from '../../protocol/engines.ts';
import {
  ATTACH_FLAG,
  CHECK_FLAG,
  collect,
  deltasFlag,
  EVENTS_FLAG,
  lazyAction,
  TRUST_FLAG,
  WAIT_FLAG,
  wholeNumber,
  withChatFlags,
} from './flags.ts';

const MODE_FLAGS = ['swarm', 'plan', 'verify', 'research', 'compare', 'csv'];

/** A way of working, of which a run has at most one. */
function modeOption(flags: string, about: string): Option {
  const option = new Option(flags, about);
  return option.conflicts(MODE_FLAGS.filter((name) => name !== option.name()));
}

/** The flags that decide how a chat works, whichever client then shows it. */
export const withSettingFlags = (command: Command): Command =>
  withChatFlags(command)
    .addOption(
      new Option('--engine <name>', "another vendor's agent; --model is then its own id").choices(ENGINE_NAMES),
    )
    .option('--budget <usd>', 'the most that it may spend, in dollars; 25 by default')
    .option('--checkout', 'work in a private copy of the folder, which you merge afterwards')
    .option('--agent <name>', 'the role that it takes, such as review')
    .option('--schema <file or JSON>', 'a JSON Schema that the answer must match')
    .option(...TRUST_FLAG)
    .optionsGroup('Modes:')
    .addOption(modeOption('--swarm', 'delegate whenever the task splits'))
    .addOption(modeOption('--plan', 'change nothing until you approve a plan'))
    .addOption(
      modeOption('--verify <command>', 'make the task a goal, met only once this passes; may be repeated').argParser(
        collect,
      ),
    )
    .option('--rounds <count>', 'rounds of work on a goal; 20 by default', wholeNumber(1, 10_000))
    .addOption(modeOption('--research', 'write a report with checked citations'))
    .optionsGroup('Options:');

/** With those that start or resume one chat. */
const withRunFlags = (command: Command): Command =>
  withSettingFlags(command)
    .option(...ATTACH_FLAG)
    .option('--resume [id]', "go on with a chat; by default the folder's latest")
    .optionsGroup('Modes:')
    .addOption(
      modeOption('--compare <models>', 'give the task to each of these, as in a/one,b/two, in private checkouts'),
    )
    .option(...CHECK_FLAG)
    .optionsGroup('Options:');

export function declareChat(program: Command): void {
  withRunFlags(program.command('chat'))
    .description('hold a conversation in the terminal')
    .argument('[prompt...]', 'the first message')
    .action(lazyAction(() => import('../commands/chat.ts'), 'chat'));
}

export function declareRun(program: Command): void {
  withRunFlags(program.command('run'))
    .description('do a task, and print the answer')
    .argument('[prompt...]', 'the task; what is piped in is added, and - waits for it')
    .option(...WAIT_FLAG)
    .option(...EVENTS_FLAG)
    .addOption(deltasFlag())
    .optionsGroup('CSV jobs:')
    .addOption(modeOption('--csv <file>', 'do the task for each row of this file, with --agent and --schema for each'))
    .option('--out <file>', 'where the rows go, with their results')
    .option('--headerless', 'the file has no header: its first row is data too')
    .option('--id-column <name>', 'the column that names each row')
    .option('--pool <name>', 'the pool of machines that they work on')
    .option('--parallel <count>', 'rows at once; 16 by default', wholeNumber(1, 256))
    .option('--limit <count>', 'a trial on the first rows', wholeNumber(1, 1_000_000))
    .option('--all-rows', 'with --resume: go on past the trial')
    .addOption(new Option('--retry-failed', 'with --resume: try the failed rows again').conflicts('allRows'))
    .action(lazyAction(() => import('../commands/run.ts'), 'run'));
}
