import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { call, setUp } from '../support/coppice.ts';

export const WRITABLE = ['--permissions', 'workspace'];
export const ATTENDED = '--wait-for-approvals';
export const ISOLATED = { isolation: 'checkout' };

export const bash = (command, more = {}) => call('bash', { command, ...more });
export const write = (path, content) => call('write', { path, content });
/** The two steps that change a file which is there already. */
export const edit = (path, old, replacement) => [call('read', { path }), call('edit', { path, old, new: replacement })];
export const together = (...replies) => ({ toolCalls: replies.flatMap((reply) => reply.toolCalls) });

/** All that the agent had been told by its last request. */
export const heard = (coppice, agent) =>
  coppice
    .requestsOf(agent)
    .at(-1)
    .messages.filter(({ role }) => role !== 'assistant')
    .map(({ text }) => text)
    .join('\n');

export const asked = (run, kind, skip = []) =>
  run.event(
    ({ type, answer, question, id }) => type === 'approval' && !answer && question.kind === kind && !skip.includes(id),
  );

export function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** A step that goes silent the first time, which resolves `reached`, and gives `reply` when it is asked again. */
export function stallOnce(reply) {
  const { open, opened } = latch();
  let attempts = 0;
  function step() {
    open();
    return attempts++ ? reply : { text: 'Never sent.', hangAfter: 0 };
  }
  return { step, reached: opened };
}

/** Makes a workspace a repository with its files committed. */
export function withGit(coppice) {
  const git = (...args) =>
    execFileSync('git', args, { cwd: coppice.workspace, env: coppice.env, encoding: 'utf8' }).trimEnd();
  git('init', '-q', '-b', 'main');
  git('config', 'user.name', 'Test');
  git('config', 'user.email', 'test@example.invalid');
  git('add', '-A');
  git('commit', '-q', '--allow-empty', '-m', 'First');
  return { ...coppice, git, has: (path) => existsSync(join(coppice.workspace, path)) };
}

export const inRepository = async (options) => withGit(await setUp(options));
