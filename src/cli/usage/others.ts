import type { Command } from 'commander';
import { declareChats } from './chats.ts';
import type { FeatureUsage } from './flags.ts';
import { declareHelp } from './help.ts';
import { declareSetUp } from './set-up.ts';
import { declareWork } from './work.ts';

const FEATURES = import.meta.glob<FeatureUsage>('../../features/*/cli/usage.ts', { eager: true, import: 'usage' });

function declareFeature(program: Command, { declare, before }: FeatureUsage): void {
  const commands = program.commands as Command[];
  const count = commands.length;
  declare(program);
  const place = commands.findIndex((command) => command.name() === before);
  if (place >= 0) commands.splice(place, 0, ...commands.splice(count));
}

/** Every command but `run` and `chat`, under the headings of `--help`. */
export function declareOthers(program: Command): void {
  declareWork(program);
  declareChats(program.commandsGroup('Follow a chat:'));
  declareSetUp(program.commandsGroup('Set up:'));
  declareHelp(program);
  for (const usage of Object.values(FEATURES)) declareFeature(program, usage);
}
