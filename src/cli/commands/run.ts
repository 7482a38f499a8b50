import type { App } from '../../app/types.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Overrides } from '../../protocol/settings.ts';
import { parseOverrides, trustFolder } from '../../settings/index.ts';
import { checkNames } from '../check-names.ts';
import { findAgent } from '../find.ts';
import { type FollowOptions, follow, isAttended } from '../follow/follow.ts';
import { readPrompt } from '../input.ts';
import { commandLine } from '../invocation.ts';
import { mentionIgnored } from '../trust.ts';
import { withApp } from '../with-app.ts';
import type { CsvFlags } from './csv.ts';

export interface RunOptions extends FollowOptions, CsvFlags {
  engine?: string;
  model?: string;
  thinking?: string;
  permissions?: string;
  allow?: string[];
  set?: string[];
  trust?: boolean;
  resume?: string | true;
  swarm?: boolean;
  plan?: boolean;
  research?: boolean;
  verify?: string[];
  rounds?: number;
  budget?: string;
}

const CSV_FLAGS = [
  'csv',
  'out',
  'schema',
  'headerless',
  'idColumn',
  'agent',
  'pool',
  'parallel',
  'limit',
  'retryFailed',
  'allRows',
] as const;
const csvFor = (options: RunOptions) => (CSV_FLAGS.some((flag) => flag in options) ? import('./csv.ts') : undefined);

export async function run(folder: string, words: string[], options: RunOptions): Promise<number> {
  const settings = settingsOf(options);
  if (options.resume !== undefined) {
    return withApp(isAttended(options), (app) => resume(app, folder, words, settings, options));
  }
  if (options.rounds && settings.mode !== 'goal') throw new UserError('--rounds is for a goal. Add --verify COMMAND.');
  const text = await readPrompt(words, words.length ? 'optional' : 'required');
  if (!text) throw new UserError(`Give a prompt, as in: ${commandLine('run', 'review each package')}`);
  return withApp(isAttended(options), async (app) => {
    settleTrust(app, folder, options);
    await checkNames(app, folder, settings);
    const chat = { folder, text, settings };
    const start = (await (await csvFor(options))?.prepare(app, chat, options)) ?? (() => app.start(chat));
    return follow(app, options, { begin: async () => (await start()).id });
  });
}

async function resume(app: App, here: string, words: string[], set: Overrides, options: RunOptions): Promise<number> {
  const value = options.resume === true ? undefined : options.resume;
  const isPrompt = value !== undefined && !words.length && !looksLikeId(value) && !app.store.agents.get(value);
  const text = await readPrompt(isPrompt ? [value] : words, 'optional');
  const { agent, chat } = findAgent(app.store, here, isPrompt ? undefined : value);
  if (chat.holder?.reachable) {
    const ways = `Steer it with \`${commandLine('send', agent.id, 'TEXT')}\`, or end it with \`${commandLine('stop', agent.id)}\`.`;
    throw new UserError(`Chat ${chat.id} is running in process ${chat.holder.pid}. ${ways}`, 'conflict');
  }
  settleTrust(app, chat.folder, options);
  await checkNames(app, chat.folder, set, chat.settings);
  const order = (await csvFor(options))?.orderFor(app, agent, options);
  return follow(app, options, {
    agent,
    async begin() {
      if (Object.keys(set).length)
        await app.command(chat.id, { type: 'configure', set: withRules(chat.settings, set) });
      // Both are posted before the job first looks, so a new instruction reaches every row.
      const messages = [text, order].flatMap((each) => each || []);
      await Promise.all(messages.map((each) => app.command(chat.id, { type: 'message', agent: agent.id, text: each })));
      if (messages.length === 0 && agent.state !== 'completed')
        await app.command(chat.id, { type: 'resume', agent: agent.id });
      return chat.id;
    },
  });
}

/** New rules join the chat's own, where any other new value replaces the old. */
function withRules(old: Overrides, set: Overrides): Overrides {
  const joined = (['allow', 'deny'] as const).flatMap((key) => {
    return set[key] ? [[key, [...new Set([...(old[key] ?? []), ...set[key]])]]] : [];
  });
  return { ...set, ...Object.fromEntries(joined) };
}

/** A mistyped id must not be sent to the latest chat as a prompt, but `--resume continue` should be. */
const looksLikeId = (value: string): boolean => /^([\w-]{10,}|(?=.*[\d_-])[\w-]{2,}|)$/.test(value);

export function settingsOf(options: RunOptions): Overrides {
  const { engine, model: id, thinking, permissions, verify, rounds, budget, allow = [], set = [] } = options;
  const mode = verify ? 'goal' : (['swarm', 'plan', 'research'] as const).find((flag) => options[flag]);
  const goal = { 'goal.verify': JSON.stringify(verify), 'goal.rounds': rounds };
  const model = engine ? `${engine}/${id ?? 'default'}` : id;
  const flags = Object.entries({ model, thinking, permissions, mode, 'budget.usd': budget, ...goal }).filter(
    ([, value]) => value !== undefined,
  );
  return parseOverrides([...set, ...flags.map((flag) => flag.join('=')), ...allow.map((rule) => `allow=${rule}`)]);
}

export function settleTrust(app: App, folder: string, { trust }: RunOptions): void {
  if (trust) trustFolder(app.home, folder);
  mentionIgnored(app.settings(folder), 'add --trust');
}
