import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { NotInstalled, UserError } from '../protocol/errors.ts';
import { inspect } from '../tools/process-mark.ts';

interface AddOn {
  about: string;
  /** Exact versions: with a range, npm quietly picks an old release for an older Node. */
  packages: Record<string, string>;
}

/** Large optional parts. Each is installed by `coppice add NAME` into a folder of its own in the home. */
export const ADD_ONS = {
  claude: {
    about: 'The Claude Agent SDK, for the claude and claude-deepseek engines',
    packages: { '@anthropic-ai/claude-agent-sdk': '0.3.358' },
  },
  'claude-cloud': {
    about: "Anthropic's SDK, for the claude-cloud engine (Managed Agents)",
    packages: { '@anthropic-ai/sdk': '1.25.0' },
  },
  codex: { about: 'Codex, for the codex engine', packages: { '@openai/codex': '0.177.4' } },
  copilot: { about: 'The Copilot SDK, for the copilot engine', packages: { '@github/copilot-sdk': '1.0.34' } },
  grok: { about: 'Grok, for the grok engine', packages: { '@xai-official/grok': '1.0.41' } },
  temporal: {
    about: "Temporal's SDK, for sub-agents that work on other machines",
    packages: { '@temporalio/client': '1.28.0', '@temporalio/worker': '1.28.0', '@temporalio/envconfig': '1.24.0' },
  },
} satisfies Record<string, AddOn>;

export type AddOnName = keyof typeof ADD_ONS;

const addOnFolder = (home: string, name: AddOnName): string => join(home, 'add-ons', name);
const addOnManifest = (name: AddOnName): string =>
  JSON.stringify({ private: true, dependencies: ADD_ONS[name].packages });

/** Whether it is there at the pinned versions. */
export function isInstalled(home: string, name: AddOnName): boolean {
  const manifest = join(addOnFolder(home, name), 'package.json');
  return existsSync(manifest) && readFileSync(manifest, 'utf8').trim() === addOnManifest(name);
}

/** A `require` that finds the add-on's packages. Throws, naming the command that installs it, if it is missing. */
export function requireFrom(home: string, name: AddOnName): NodeJS.Require {
  if (!isInstalled(home, name)) throw new NotInstalled(`The ${name} add-on is not installed. Run: coppice add ${name}`);
  return createRequire(join(addOnFolder(home, name), 'package.json'));
}

/** An install that a signal ends leaves its draft, which can be hundreds of megabytes. */
function removeAbandoned(addOns: string): void {
  for (const name of readdirSync(addOns)) {
    const pid = name.split('.part-')[1];
    const isAbandoned = pid && (Number(pid) === process.pid || !inspect(Number(pid)));
    if (isAbandoned) rmSync(join(addOns, name), { recursive: true, force: true });
  }
}

/** Installs beside the folder and then moves in, so that a failed or stopped install leaves the old one as it was. */
export async function install(home: string, name: AddOnName): Promise<void> {
  const { spawnSync } = await import('node:child_process');
  const folder = addOnFolder(home, name);
  const draft = `${folder}.part-${process.pid}`;
  mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
  removeAbandoned(dirname(folder));
  try {
    mkdirSync(draft, { mode: 0o700 });
    writeFileSync(join(draft, 'package.json'), addOnManifest(name));
    const flags = ['--prefix', draft, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
    const { status, error } = spawnSync('npm', ['install', ...flags], { cwd: draft, stdio: ['ignore', 2, 2] });
    if (error) throw new UserError(`Adding ${name} needs npm, which could not be run: ${error.message}`);
    if (status !== 0) throw new UserError(`npm could not install ${name}, for the reason above. Nothing was changed.`);
    rmSync(folder, { recursive: true, force: true });
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
