// A project with a home, a scripted model and a server of its own.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { startModelServer } from '../../tests/support/model-server.mjs';
import { withServer } from '../home.mjs';
import { generateRepository } from '../repository.mjs';
import { clientsOf } from './clients.mjs';

export const call = (name, input) => ({ toolCalls: [{ name, input }] });
export const bash = (command, more) => call('bash', { command, ...more });

/** What the model says last, unless a call has failed or its request lacks what the input `sends`. */
export const ANSWER = 'All is well';

const SETTINGS = {
  model: 'custom/mock',
  permissions: 'workspace',
  'providers.custom.contextWindow': 1_000_000,
  'budget.askAboveTokens': 1e9,
  'budget.tokens': 1e9,
  'subagents.total': 1000,
};

/** `plays` has the replies that follow each cue, which is a word in a user's message. */
function scriptOf({ plays = () => ({}), sends = () => '' }, site) {
  return ({ messages, raw }) => {
    const cues = { Go: [], ...plays(site.size, site) };
    const cueIn = ({ role, text }) => role === 'user' && Object.keys(cues).find((cue) => text.includes(`${cue}!`));
    const at = messages.findLastIndex(cueIn);
    if (at < 0) return { text: 'Notes.' };
    const [cue, since] = [cueIn(messages[at]), messages.slice(at)];
    const fault = since.find(({ isError }) => isError)?.text;
    const reply = cues[cue][since.filter(({ role }) => role === 'assistant').length];
    if (fault || reply) return fault ? { text: `A call failed: ${fault}` } : reply;
    const isWhole = cue !== 'Go' || raw.includes(sends(site.size));
    return { text: isWhole ? ANSWER : `The request lacks something: ${raw.slice(-600)}` };
  };
}

export async function withSite(input, size, browser, use) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'coppice-bench-')));
  const site = { size, base, home: join(base, '.coppice'), leftovers: [] };
  const model = await startModelServer({ script: scriptOf(input, site), strict: false });
  const env = { PATH: process.env.PATH, HOME: base, COPPICE_FIND_LOCAL: '0', CUSTOM_BASE_URL: `${model.origin}/v1` };
  Object.assign(env, input.env?.(base));
  try {
    const cwd = await generateRepository(base, input.files?.(size) ?? 100, env);
    Object.assign(site, {
      cwd,
      env,
      git: (...args) => execFileSync('git', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }),
      /** Text and bytes are written as they are, and anything else as JSON. */
      write(path, content) {
        mkdirSync(dirname(join(cwd, path)), { recursive: true });
        writeFileSync(join(cwd, path), content.constructor === Object ? JSON.stringify(content) : content);
      },
      startClock: () => Object.assign(site, { startedAt: performance.now() }),
      /** Ends what a cell has left running, once its time has been taken. */
      tidy: () => Promise.all(site.leftovers.splice(0).map((end) => end())),
    });
    site.write('../.gitconfig', '[user]\nname = Bench\nemail = bench@example.com\n');
    site.write('../.coppice/settings.json', { ...SETTINGS, ...input.settings?.(size, model) });
    await withServer(site, async (server) => {
      const { close, ...clients } = await clientsOf(site, server, browser);
      try {
        Object.assign(site, clients);
        await input.prepare?.(site, size);
        await site.cli('config', 'trust');
        await use(site);
      } finally {
        await site.tidy();
        await close();
        await input.close?.(site);
      }
    });
  } finally {
    await model.close();
    execFileSync('chmod', ['-R', 'u+rwX', base]);
    rmSync(base, { recursive: true, force: true, maxRetries: 5 });
  }
}
