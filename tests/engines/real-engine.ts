// The real engine that ENGINE names, against the scripted model. `npm run test:engines` runs each suite on each.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed } from 'vitest';
import { setUp } from '../support/coppice.ts';
import { saveRecording } from './recording.ts';
import { processesLeft } from './support.ts';
import { VENDORS } from './vendors.ts';

const { ENGINES_CACHE: cache, RECORD } = process.env;
export const engine = process.env.ENGINE;
const { env } = VENDORS[engine];
export const { spawn, shell, grep, read, write, other = shell, patch = write, model } = VENDORS[engine];
export const calls = (...toolCalls) => ({ toolCalls });

/** An agent's script is chosen by the first marker that it was sent. Past its end, the last reply is repeated. */
export async function start(scripts, files = {}) {
  const asked = [];
  const coppice = await setUp({
    strict: false,
    files,
    script(request) {
      // Engines make calls of their own, for titles and summaries.
      if (request.tools.length < 3) return 'An aside.';
      const said = request.messages.filter(({ role }) => role === 'user').map(({ text }) => text);
      const marker = /M_[A-Z]+/.exec(said.join(' '))[0];
      asked.push({ ...request, marker });
      const script = scripts(coppice.workspace)[marker];
      const reply = script[request.step] ?? script.at(-1);
      return typeof reply === 'function' ? reply(request) : reply;
    },
  });
  const trace = join(coppice.root, 'trace.jsonl');
  Object.assign(coppice.env, env(coppice.server.origin), { COPPICE_ENGINE_TRACE: trace });
  mkdirSync(join(coppice.home, 'engines', 'grok'), { recursive: true });
  mkdirSync(join(cache, 'grok-bin'), { recursive: true });
  mkdirSync(join(coppice.home, 'add-ons'));
  // Codex's sandbox must work with the program inside the home, which is closed to commands.
  const addOn = [cache, coppice.home].map((home) => join(home, 'add-ons', engine));
  if (engine !== 'codex') symlinkSync(...addOn);
  else if (spawnSync('cp', ['-al', ...addOn]).status !== 0) cpSync(...addOn, { recursive: true, force: false });
  symlinkSync(join(cache, 'grok-bin'), join(coppice.home, 'engines', 'grok', 'bin'));
  const runs = [];
  onTestFailed(() =>
    console.error(
      runs
        .map(({ events }) =>
          events
            .map((event) => JSON.stringify(event).slice(0, 400))
            .slice(-8)
            .join('\n'),
        )
        .join('\n'),
    ),
  );
  return {
    ...coppice,
    asked,
    run(prompt, ...flags) {
      runs.push(coppice.start(['run', '--json', '--engine', engine, '--model', model, ...flags, '--', prompt]));
      return runs.at(-1);
    },
    async finish(run, code = 0, recordAs?) {
      const outcome = await run.exited;
      expect(outcome.code, outcome.done?.detail ?? outcome.stderr).toBe(code);
      expect(processesLeft(coppice)).toEqual([]);
      if (RECORD && recordAs) saveRecording(engine, recordAs, readFileSync(trace, 'utf8'), coppice);
      return outcome;
    },
  };
}
