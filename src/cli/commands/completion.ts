// Shell completion. Each script hands the words so far to `coppice complete`, so the grammar is written only once.
import { homedir } from 'node:os';
import type { Argument, Command, Option } from 'commander';
import { loadDefinitions } from '../../definitions/index.ts';
import { coppiceHome } from '../../settings/index.ts';
import { SCHEMA } from '../../settings/schema.ts';
import { latestChat } from '../find.ts';
import { workingFolder } from '../invocation.ts';
import { EXIT, oneLine } from '../output.ts';
import { describeSubject } from '../text/questions.ts';
import { withStore } from '../with-store.ts';

/** Where nothing is printed, each shell completes file names. */
const SCRIPTS = {
  bash: `_coppice() {
  local word about
  COMPREPLY=()
  while IFS=$'\\t' read -r word about; do
    COMPREPLY+=("$(printf %q "$word")")
  done < <(coppice complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _coppice coppice`,
  zsh: `#compdef coppice
_coppice() {
  local -a found
  found=(\${(f)"$(coppice complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("\${(@)found//\\\\/\\\\\\\\}")
  found=("\${(@)found//:/\\\\:}")
  found=("\${(@)found/$'\\t'/:}")
  if (( $#found )); then _describe coppice found; else compset -P '--*='; _files; fi
}
if [[ $funcstack[1] == _coppice ]]; then _coppice; else compdef _coppice coppice; fi`,
  fish: `function __coppice
  set -l typed (commandline -ct)
  set -g __coppice_found (coppice complete -- (commandline -opc)[2..] "$typed" 2>/dev/null)
end
complete -c coppice -n __coppice -f -a '$__coppice_found'`,
};

const RECENT_CHATS = 30;
const BASH_BREAK = /^[=:]+$/;

type Candidate = [word: string, about?: string];

export function script(_folder: string, shell: keyof typeof SCRIPTS): number {
  process.stdout.write(`${SCRIPTS[shell]}\n`);
  return EXIT.ok;
}

/** Bash makes a word of each `=` and `:`, and replaces only what follows the last. The other shells keep a word whole. */
function rejoined(pieces: string[]): { words: string[]; kept: number } {
  const words: string[] = [];
  let kept = 0;
  for (const [index, piece] of pieces.entries()) {
    const isBreak = BASH_BREAK.test(piece);
    const start = isBreak || BASH_BREAK.test(pieces[index - 1] ?? '') ? (words.pop() ?? '') : '';
    words.push(start + piece);
    kept = start.length + (isBreak ? piece.length : 0);
  }
  return { words, kept };
}

/** A shell hands words over as they were typed. */
const unquoted = (word: string): string =>
  word
    .replace(/^~(?=\/|$)/, homedir)
    .replace(/\\(.)|'([^']*)'|"([^"]*)"|^['"]/g, (_, ...parts) => parts[0] ?? parts[1] ?? parts[2] ?? '');

/** `pieces` follow `coppice`, and the last is the one being typed. Exits with 1 if nothing fits. */
export async function complete(folder: string, pieces: string[], _options: object, self: Command): Promise<number> {
  const { words, kept } = rejoined(pieces.map(unquoted));
  const [, flag = '', typed = ''] = /^(?:(--[\w-]+)=)?(.*)/s.exec(words.at(-1) ?? '') ?? [];
  const before = [...words.slice(0, -1), flag].filter(Boolean);
  const candidates = await candidatesFor(readWords(self.parent ?? self, before, folder), typed);
  const fitting = candidates.filter(([word]) => word.startsWith(typed));
  const prefix = flag && `${flag}=`;
  for (const [word, about = ''] of fitting)
    process.stdout.write(`${oneLine(prefix + word).slice(kept)}\t${oneLine(about)}\n`);
  return fitting.length > 0 ? EXIT.ok : EXIT.failed;
}

/** What the words before the one being typed have settled. */
interface Position {
  command: Command;
  folder: string;
  /** How many of the command's arguments have been given. */
  given: number;
  /** The flag whose value may come next. */
  awaiting?: Option;
}

const flagsOf = (command: Command): Option[] => {
  const help = Object.assign(command.createHelp(), { showGlobalOptions: true });
  return [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
};

function readWords(program: Command, words: string[], folder: string): Position {
  const position: Position = { command: program, folder, given: 0 };
  for (const word of words) {
    const { command, awaiting, given } = position;
    const flag = flagsOf(command).find(({ long, short }) => word === long || word === short);
    const inner = given === 0 && command.commands.find((each) => each.name() === word);
    position.awaiting = flag?.required || flag?.optional ? flag : undefined;
    if (awaiting?.short === '-C') position.folder = workingFolder(word);
    if (awaiting || word.startsWith('-')) continue;
    // `help` takes the names of the others.
    if (inner) position.command = word === 'help' ? command : inner;
    else position.given++;
  }
  return position;
}

async function candidatesFor({ command, folder, given, awaiting }: Position, typed: string): Promise<Candidate[]> {
  if (typed.startsWith('-'))
    return flagsOf(command).map(({ long, short, description }) => [long ?? short ?? '', description]);
  if (awaiting) return valuesFor(awaiting, folder);
  const inner = given === 0 ? command.createHelp().visibleCommands(command) : [];
  if (inner.length > 0) return inner.map((each) => [each.name(), each.description()]);
  const argument = command.registeredArguments[given];
  return argument ? valuesFor(argument, folder) : [];
}

async function valuesFor(place: Option | Argument, folder: string): Promise<Candidate[]> {
  if (place.argChoices) return place.argChoices.map((choice) => [choice]);
  switch (place.name()) {
    case 'agent': {
      const { agents } = await loadDefinitions({ folder, home: coppiceHome(process.env), env: process.env });
      return agents.map(({ name, description }) => [name, description]);
    }
    case 'model': {
      const { withApp } = await import('../with-app.ts');
      return withApp({ attended: false }, async (app) =>
        app.models.list(app.settings(folder)).map(({ ref }): Candidate => [ref]),
      );
    }
    case 'key':
      return Object.entries(SCHEMA).flatMap(([key, { about, chatOnly }]): Candidate[] =>
        chatOnly || key.includes('NAME') ? [] : [[key, about]],
      );
    case 'approval':
      return withStore((store) => store.approvals.pending().map((each) => [each.id, describeSubject(each)]));
    case 'id':
    case 'resume':
      return withStore((store) => {
        const chats = store.chats.list({ folder, limit: RECENT_CHATS });
        const latest = latestChat(store, folder);
        const agents = latest ? store.agents.inChat(latest.id).filter(({ parentId }) => parentId) : [];
        return [
          ...chats.map(({ id, title }): Candidate => [id, title]),
          ...agents.map(({ nickname, name }): Candidate => [nickname, name]),
        ];
      });
    default:
      return [];
  }
}
