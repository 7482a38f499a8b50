import { type Command, Option } from 'commander';
import { collect, defaultCommand, JSON_FLAG, lazyAction, TRUST_FLAG } from './flags.ts';

const KEY = ['<key>', 'a setting, as `config list` names it'] as const;

/** The commands that look after the installation. */
export function declareSetUp(program: Command): void {
  declareConfig(program.command('config').description('list, read and change settings'));

  program
    .command('agents')
    .description('list the roles that sub-agents can take')
    .option(...JSON_FLAG)
    .action(lazyAction(() => import('../commands/agents.ts'), 'agents'));

  program
    .command('setup')
    .description('list the instructions, skills, hooks and the rest that apply here, and whether each is in force')
    .option(...JSON_FLAG)
    .action(lazyAction(() => import('../commands/setup.ts'), 'setup'));

  program
    .command('add')
    .description('install an optional part, such as an engine, or a plugin; with no name, list them')
    .argument('[name...]', "an add-on's name, or a plugin's folder or git URL")
    .option('--plugin <name>', 'which plugin of a marketplace; may be repeated', collect)
    .action(lazyAction(() => import('../commands/add.ts'), 'add'));

  program
    .command('remove')
    .description('remove a plugin that `add` installed')
    .argument('<name...>', "the plugin's name")
    .action(lazyAction(() => import('../commands/add.ts'), 'remove'));

  program
    .command('backup')
    .description("copy Coppice's home, even while it is in use")
    .argument('<folder>', 'a new or empty folder')
    .action(lazyAction(() => import('../commands/backup.ts'), 'backup'));

  program
    .command('doctor')
    .description('check the installation, the settings and the providers')
    .option('--live', 'also make three small, billed requests to the model')
    .option('--model <model>', 'the model to check, as PROVIDER/ID')
    .option(...JSON_FLAG)
    .action(lazyAction(() => import('../commands/doctor.ts'), 'doctor'));
}

function declareConfig(config: Command): void {
  const code = () => import('../commands/config.ts');
  const writing = (verb: string): Command =>
    config
      .command(verb)
      .argument(...KEY)
      .addOption(new Option('--global', 'for every folder (the default)').conflicts('project'))
      .option('--project', "in this folder's .coppice/settings.json");

  defaultCommand(config, 'list')
    .description('list every setting with its value and source')
    .option(...JSON_FLAG)
    .action(lazyAction(code, 'list'));
  config
    .command('get')
    .argument(...KEY)
    .description("print a setting's value")
    .option(...JSON_FLAG)
    .action(lazyAction(code, 'get'));
  writing('set')
    .argument('[value]', 'text, a number, or JSON for a list')
    .description('save a setting')
    .option(...TRUST_FLAG)
    .action(lazyAction(code, 'set'));
  writing('unset').description('remove a saved setting').action(lazyAction(code, 'unset'));
  config
    .command('trust')
    .description("let this folder's own files start programs, widen access, raise limits and pick a provider")
    .option('--revoke', 'stop trusting it')
    .action(lazyAction(code, 'trust'));
  config
    .command('accept')
    .description("put changes to this folder's own settings in force, with its trust as it is")
    .action(lazyAction(code, 'accept'));
}
