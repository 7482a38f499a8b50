import { Command, InvalidArgumentError, Option } from 'commander';
import { description, version } from '../../package.json';
import { MODES } from '../protocol/access.ts';
import { ENGINE_NAMES } from '../protocol/engines.ts';
import { UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import { EFFORTS } from '../protocol/model.ts';
import { workingFolder } from './invocation.ts';
import { EXIT, say } from './output.ts';

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const wholeNumber = (least: number, most: number) => (typed: string) => {
  if (/^\d+$/.test(typed) && Number(typed) >= least && Number(typed) <= most) return Number(typed);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

const JSON_FLAG = ['--json', 'print JSON'] as const;
const TRUST_FLAG = ['--trust', "trust the folder's own settings from now on"] as const;
const EVENTS_FLAG = ['--json', 'print one JSON event a line, in place of the tree and the answer'] as const;
const WAIT_FLAG = ['--wait-for-approvals', 'with no terminal, wait for `approve` or `deny` from elsewhere'] as const;
const PROJECT_FLAG = ['--project', "in this folder's .coppice/settings.json"] as const;
const AGENT = "an agent's id, or its nickname in the folder's latest chat";

/** Commander hands a word that names no command to the default one. */
function refuseStrayWords({ args: [word], parent }: Command): void {
  const names = parent?.commands.map((command) => command.name()).join(', ');
  if (word !== undefined) throw new UserError(`There is no command "${clip(word, 40)}". Use one of: ${names}.`);
}

const withChatFlags = (command: Command): Command =>
  command
    .option('--model <provider/id>', 'the model, or demo')
    .addOption(new Option('--thinking <level>', 'how much the model thinks').choices(EFFORTS))
    .addOption(new Option('--permissions <mode>', 'what agents may do without asking').choices(MODES))
    .option('--allow <rule>', "allow calls such as 'bash(npm test *)'; may be repeated", collect)
    .option('--set <key=value>', 'a setting for this chat; may be repeated', collect);

/** Every command and flag. A command's code is loaded only when it runs, and gives its exit code to `exit`. */
export function createProgram(exit: (code: number) => Promise<void>): Command {
  const program = new Command('coppice')
    .description(description)
    .version(version)
    .option('-C <dir>', 'work in this folder')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text) => say(`${text.replace(/^error: /, '').trim()} (See --help.)`) })
    .helpCommand(true)
    .exitOverride();
  const folder = (): string => workingFolder(program.opts().C);
  // Whatever a command does, a relative COPPICE_HOME starts where it was typed.
  program.hook('preAction', () => void folder());

  program
    .command('serve', { isDefault: true })
    .description('open the workbench on this folder, and print its URL')
    .option('--port <number>', 'by default the first free one from 4280', wholeNumber(0, 65_535))
    .option('--host <address>', 'where to listen; by default 127.0.0.1')
    .option('--public-url <url>', 'the origin at which a proxy serves it')
    .option('--no-open', 'do not open a browser')
    .option(...TRUST_FLAG)
    .allowExcessArguments()
    .hook('preAction', refuseStrayWords)
    .action(async (options) => {
      await (await import('./commands/serve.ts')).serve({ folder: folder(), ...options });
      await exit(EXIT.ok);
    });

  withChatFlags(program.command('run'))
    .addOption(
      new Option('--engine <name>', "another vendor's agent; --model is then its own id").choices(ENGINE_NAMES),
    )
    .description('do a task, and print the answer')
    .argument('[prompt...]', 'the task; what is piped in is added, and - waits for it')
    .option('--resume [id]', "go on with a chat; by default the folder's latest")
    .addOption(new Option('--swarm', 'delegate whenever the task splits').conflicts(['plan', 'verify', 'research']))
    .addOption(new Option('--plan', 'change nothing until you approve a plan').conflicts(['verify', 'research']))
    .option('--verify <command>', 'make the task a goal, met only once this passes; may be repeated', collect)
    .option('--rounds <count>', 'rounds of work on a goal; 20 by default', wholeNumber(1, 10_000))
    .addOption(new Option('--research', 'write a report with checked citations').conflicts('verify'))
    .option(...TRUST_FLAG)
    .option(...WAIT_FLAG)
    .option(...EVENTS_FLAG)
    .option('--budget <usd>', 'the most that it may spend, in dollars; 25 by default')
    .optionsGroup('CSV jobs:')
    .addOption(
      new Option('--csv <file>', 'do the task for each row of this file').conflicts([
        'swarm',
        'plan',
        'verify',
        'research',
      ]),
    )
    .option('--out <file>', 'where the rows go, with their results')
    .option('--headerless', 'the file has no header: its first row is data too')
    .option('--id-column <name>', 'the column that names each row')
    .option('--schema <file or JSON>', 'a JSON Schema for each result, whose properties become columns')
    .option('--agent <name>', "the workers' definition")
    .option('--pool <name>', 'the pool of machines that they work on')
    .option('--parallel <count>', 'workers at once; 16 by default', wholeNumber(1, 256))
    .option('--limit <count>', 'a trial on the first rows', wholeNumber(1, 1_000_000))
    .option('--all-rows', 'with --resume: go on past the trial')
    .addOption(new Option('--retry-failed', 'with --resume: try the failed rows again').conflicts('allRows'))
    .action(async (words, options) => exit(await (await import('./commands/run.ts')).run(folder(), words, options)));

  withChatFlags(program.command('mcp'))
    .description("serve Coppice's sub-agents to another tool, over MCP on stdio")
    .option(...TRUST_FLAG)
    .option(...WAIT_FLAG)
    .action(async (options) => exit(await (await import('./commands/mcp.ts')).mcp(folder(), options)));

  program
    .command('list')
    .description("list the folder's chats, newest first")
    .option('--all', 'in every folder')
    .option('--limit <count>', 'at most this many', wholeNumber(1, 1_000_000))
    .option(...JSON_FLAG)
    .action(async (options) => exit((await import('./commands/list.ts')).list(folder(), options)));

  program
    .command('show')
    .description('show an agent with its sub-agents, approvals and result')
    .argument('[id]', `${AGENT}; by default that chat`)
    .option(...JSON_FLAG)
    .action(async (id, options) => exit((await import('./commands/show.ts')).show(folder(), id, options)));

  program
    .command('agents')
    .description('list the definitions that sub-agents can take')
    .option(...JSON_FLAG)
    .action(async (options) => exit(await (await import('./commands/agents.ts')).agents(folder(), options)));

  program
    .command('send')
    .description('steer a running agent, or follow up with one that has ended')
    .argument('<id>', AGENT)
    .argument('<text...>', 'the message; - reads it from stdin')
    .option(...WAIT_FLAG)
    .option(...EVENTS_FLAG)
    .action(async (id, words, options) =>
      exit(await (await import('./commands/send.ts')).send(folder(), id, words, options)),
    );

  program
    .command('stop')
    .description('stop an agent with its sub-agents')
    .argument('<id>', AGENT)
    .action(async (id) => exit(await (await import('./commands/stop.ts')).stop(folder(), id)));

  program
    .command('approve')
    .description('allow what an agent has asked for')
    .argument('<id>', "the approval's id")
    .addOption(new Option('--for <scope>', 'also allow calls like it from now on').choices(['chat', 'project']))
    .action(async (id, options) => exit(await (await import('./commands/answer.ts')).approve(id, options)));

  program
    .command('deny')
    .description('refuse what an agent has asked for')
    .argument('<id>', "the approval's id")
    .option('--reason <text>', 'tell the agent why')
    .action(async (id, options) => exit(await (await import('./commands/answer.ts')).deny(id, options)));

  program
    .command('answer')
    .description("answer a question from the chat's agent")
    .argument('<id>', "the question's id")
    .argument('<text...>', 'your answer')
    .action(async (id, words) => exit(await (await import('./commands/answer.ts')).answer(id, words)));

  for (const [name, about] of [
    ['diff', 'print what an agent and its sub-agents have changed'],
    ['merge', "merge an agent's private checkout into its parent's files"],
    ['undo', "take back an agent's edits or its merge, and keep everyone else's"],
  ] as const) {
    program
      .command(name)
      .description(about)
      .argument('<id>', AGENT)
      .option(...JSON_FLAG)
      .action(async (id, options) => exit(await (await import('./commands/changes.ts'))[name](folder(), id, options)));
  }

  const routine = program.command('routine').description('saved prompts, run by hand or on a schedule');
  const loadRoutine = () => import('./commands/routine.ts');
  routine
    .command('list', { isDefault: true })
    .description("list the folder's routines")
    .allowExcessArguments()
    .hook('preAction', refuseStrayWords)
    .option(...JSON_FLAG)
    .action(async (options) => exit((await loadRoutine()).list(folder(), options)));
  for (const [verb, prompt, about] of [
    ['add', '<prompt...>', 'save a routine'],
    ['edit', '[prompt...]', 'change its prompt, schedule or settings'],
  ] as const) {
    withChatFlags(routine.command(`${verb} <name> ${prompt}`))
      .description(about)
      .option('--cron <pattern>', "when a server runs it, such as '0 9 * * 1-5'; '' for only by hand")
      .option('--time-zone <name>', "such as Europe/Berlin; by default this machine's")
      .action(async (name, words, options) => exit(await (await loadRoutine())[verb](folder(), name, words, options)));
  }
  for (const [verb, about, flag] of [
    ['run', 'run it now, and print the answer', EVENTS_FLAG],
    ['history', 'list its runs, newest first', JSON_FLAG],
  ] as const) {
    routine
      .command(`${verb} <name>`)
      .description(about)
      .option(flag[0], flag[1])
      .action(async (name, options) => exit(await (await loadRoutine())[verb](folder(), name, options)));
  }
  for (const verb of ['pause', 'resume']) {
    routine
      .command(`${verb} <name>`)
      .description(`${verb} its schedule`)
      .action(async (name) => exit(await (await loadRoutine()).setPaused(folder(), name, verb === 'pause')));
  }
  routine
    .command('remove <name>')
    .description('delete it, and keep its runs')
    .action(async (name) => exit(await (await loadRoutine()).remove(folder(), name)));

  const config = program.command('config').description('list, read and change settings');
  const loadConfig = () => import('./commands/config.ts');
  config
    .command('list', { isDefault: true })
    .description('list every setting with its value and source')
    .allowExcessArguments()
    .hook('preAction', refuseStrayWords)
    .option(...JSON_FLAG)
    .action(async (options) => exit((await loadConfig()).list(folder(), options)));
  config
    .command('get <key>')
    .description("print a setting's value")
    .option(...JSON_FLAG)
    .action(async (key, options) => exit((await loadConfig()).get(folder(), key, options)));
  const writing = (usage: string, about: string): Command =>
    config
      .command(usage)
      .description(about)
      .addOption(new Option('--global', 'for every folder (the default)').conflicts('project'))
      .option(...PROJECT_FLAG);
  writing('set <key> [value]', 'save a setting')
    .option(...TRUST_FLAG)
    .action(async (key, value, options) => exit((await loadConfig()).set(folder(), key, value, options)));
  writing('unset <key>', 'remove a saved setting').action(async (key, options) =>
    exit((await loadConfig()).unset(folder(), key, options)),
  );
  config
    .command('trust')
    .description("let this folder's own settings widen access, raise limits and pick a provider")
    .option('--revoke', 'stop trusting it')
    .action(async (options) => exit((await loadConfig()).trust(folder(), options)));

  program
    .command('trace')
    .description("print an agent's runs, with all beneath them, as OTLP JSON")
    .argument('[id]', `${AGENT}; by default that chat`)
    .option('--send', 'post them to traces.endpoint')
    .action(async (id, options) => exit(await (await import('./commands/trace.ts')).trace(folder(), id, options)));

  program
    .command('backup')
    .description("copy Coppice's home, even while it is in use")
    .argument('<folder>', 'a new or empty folder')
    .action(async (target) => exit(await (await import('./commands/backup.ts')).backup(folder(), target)));

  program
    .command('add')
    .description('install an optional part, such as an engine; with no name, list them')
    .argument('[name...]')
    .action(async (names) => exit(await (await import('./commands/add.ts')).add(names)));

  program
    .command('worker')
    .description("do sub-agents' work for a Coppice on another machine, through Temporal")
    .option('--temporal <address>', "Temporal's HOST:PORT; by default workers.temporal")
    .option('--pool <name>', 'a pool to serve, in place of default; may be repeated', collect)
    .option('--capacity <count>', 'sub-agents at once from each pool; by default one a core', wholeNumber(1, 500))
    .option('--name <name>', "how it is shown; by default the machine's name")
    .action(async (options) => exit(await (await import('./commands/worker.ts')).worker(options)));

  program
    .command('doctor')
    .description('check the installation, the settings and the providers')
    .option(...JSON_FLAG)
    .action(async (options) => exit(await (await import('./commands/doctor.ts')).doctor(folder(), options)));

  return program;
}
