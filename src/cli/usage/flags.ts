import { type Command, InvalidArgumentError, Option } from 'commander';
import { PERMISSION_MODES } from '../../protocol/access.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { EFFORTS } from '../../protocol/model.ts';
import { workingFolder } from '../invocation.ts';

/** What a feature's `cli/usage.ts` exports as `usage`. `--help` loads it, so it imports its commands' code lazily. */
export interface FeatureUsage {
  /** The command that its own precede in `--help`. Features are added in alphabetical order, and by default at the end. */
  before?: string;
  declare(program: Command): void;
}

export const AGENT = "an agent's id, or its nickname in the folder's latest chat";
export const AGENT_OR_LATEST = ['[id]', `${AGENT}; by default that chat`] as const;
export const JSON_FLAG = ['--json', 'print JSON'] as const;
export const EVENTS_FLAG = ['--json', 'print one JSON event a line, in place of the tree and the answer'] as const;
export const deltasFlag = (): Option =>
  new Option('--deltas', 'as --json, with text also as it is written').implies({ json: true });
export const TRUST_FLAG = ['--trust', "trust the folder's own settings, hooks and servers, as they now are"] as const;
export const CHECK_FLAG = ['--check <command>', 'with --compare: a command that each attempt must pass'] as const;
export const WAIT_FLAG = [
  '--wait-for-approvals',
  'with no terminal, wait for `approve` or `deny` from elsewhere',
] as const;

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const wholeNumber = (least: number, most: number) => (typed: string) => {
  if (/^\d+$/.test(typed) && Number(typed) >= least && Number(typed) <= most) return Number(typed);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

export const withChatFlags = (command: Command): Command =>
  command
    .option('--model <provider/id>', 'the model, or demo')
    .addOption(new Option('--thinking <level>', 'how much the model thinks').choices(EFFORTS))
    .addOption(new Option('--permissions <mode>', 'what agents may do without asking').choices(PERMISSION_MODES))
    .option('--allow <rule>', "allow calls such as 'bash(npm test *)'; may be repeated", collect)
    .option('--set <key=value>', 'a setting for this chat; may be repeated', collect);

/** The command that runs when none is named. Commander also hands it any word that names no command. */
export const defaultCommand = (parent: Command, name: string): Command =>
  parent
    .command(name, { isDefault: true })
    .allowExcessArguments()
    .hook('preAction', ({ args: [word] }) => {
      const names = parent.commands.map((command) => command.name()).join(', ');
      if (word !== undefined) throw new UserError(`There is no command "${clip(word, 40)}". Use one of: ${names}.`);
    });

/** Does a command's work, given the folder and then its arguments and options, and gives its exit code. */
type Handler = (folder: string, ...input: never[]) => number | Promise<number>;

/** An action that loads its command's code only when it runs. */
export const lazyAction = <Name extends string>(load: () => Promise<Record<NoInfer<Name>, Handler>>, name: Name) =>
  async function (this: Command, ...input: unknown[]): Promise<void> {
    const folder = workingFolder(this.optsWithGlobals().C);
    process.exitCode = await (await load())[name](folder, ...(input as never[]));
  };

export const ATTACH_FLAG = [
  '--attach <file>',
  'an image, a PDF or a text file for the message; may be repeated',
  collect,
] as const;
