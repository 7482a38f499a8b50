import { Argument, type Command } from 'commander';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { lazyAction } from './flags.ts';

export function commandAt(parent: Command, [name, ...rest]: string[]): Command {
  if (name === undefined) return parent;
  const command = parent.commands.find((each) => each.name() === name);
  if (command) return commandAt(command, rest);
  const names = parent
    .createHelp()
    .visibleCommands(parent)
    .map((each) => each.name());
  const valid = names.length > 0 ? `Use one of: ${names.join(', ')}.` : `${parent.name()} has none.`;
  throw new UserError(`There is no command "${clip(name, 40)}". ${valid}`);
}

/** The commands that describe the others. */
export function declareHelp(program: Command): void {
  const code = () => import('../commands/completion.ts');
  program
    .command('completion')
    .description('print the script that makes a shell complete commands, flags and ids')
    .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh', 'fish']))
    .action(lazyAction(code, 'script'));
  program.command('complete', { hidden: true }).argument('[words...]').action(lazyAction(code, 'complete'));
  // Commander's own goes only one level down.
  program
    .helpCommand(false)
    .command('help')
    .description("print a command's flags")
    .argument('[command...]', 'such as run, or routine add')
    .action((names: string[]) => commandAt(program, names).outputHelp());
}
