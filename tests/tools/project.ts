import { execSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { Checkouts } from '../../src/tools/checkout/index.ts';
import { put, world } from './support.ts';

/** As under AppArmor or on macOS, commands can be confined but can share no namespace. */
export function refuseNamespaces(w) {
  put(w.base, { 'bin/nsenter': '#!/bin/sh\necho Operation not permitted >&2; exit 1' });
  chmodSync(join(w.base, 'bin/nsenter'), 0o755);
  w.host.env.PATH = `${join(w.base, 'bin')}:${w.host.env.PATH}`;
}

export function project(files, { fallback = false, settings = {}, trusted = false } = {}) {
  const w = world(files);
  if (fallback) refuseNamespaces(w);
  w.commitAll();
  const checkouts = new Checkouts(w.host, { ...w.agent('root', { settings }).context.settings, trusted });
  async function isolated(name = 'ash', { mode = 'workspace', from = w.root } = {}) {
    const checkout = await checkouts.create(from, name);
    const { workspace } = await checkouts.open(checkout);
    const agent = w.agent(name, { mode, workspace, settings });
    return { ...agent, checkout, output: async (command) => (await agent.bash(command)).text };
  }
  const merge = (checkout, since) => checkouts.merge(checkout, (edits) => void w.kept.push(...edits), since);
  return { ...w, checkouts, isolated, merge, sh: (command) => execSync(command, { cwd: w.root, env: w.host.env }) };
}
