import { ADD_ONS, type AddOnName, install, isInstalled } from '../../app/add-ons.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { coppiceHome } from '../../settings/home.ts';
import { EXIT, say } from '../output.ts';
import { printTable } from '../text/columns.ts';

const NAMES = Object.keys(ADD_ONS) as AddOnName[];

export async function add(_folder: string, typed: string[]): Promise<number> {
  const home = coppiceHome(process.env);
  if (typed.length === 0) {
    printTable(NAMES.map((name) => [name, isInstalled(home, name) ? 'installed' : '', ADD_ONS[name].about]));
  }
  for (const name of typed.map(known)) {
    if (!isInstalled(home, name)) {
      const packages = Object.entries(ADD_ONS[name].packages).map((each) => each.join('@'));
      say(`Installing ${packages.join(', ')}...`);
      await install(home, name);
    }
    say(`${name} is installed.`);
  }
  return EXIT.ok;
}

function known(typed: string): AddOnName {
  const name = NAMES.find((each) => each === typed);
  if (!name) throw new UserError(`There is no add-on "${clip(typed, 40)}". Use one of: ${NAMES.join(', ')}.`);
  return name;
}
