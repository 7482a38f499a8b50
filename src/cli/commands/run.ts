import type { App } from '../../app/types.ts';
import { compareMessage } from '../../protocol/compare.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Overrides } from '../../protocol/settings.ts';
import { attachFiles } from '../attach.ts';
import {
  type ChatFlags,
  chatSettings,
  checkNames,
  checkRounds,
  settingsFromFlags,
  settleTrust,
  withRules,
} from '../chat-flags.ts';
import { type CompareFlags, checkModels, compareFromFlags, comparingChat } from '../compare-flags.ts';
import type { CsvFlags } from '../csv-flags.ts';
import { findResumed } from '../find.ts';
import { type FollowOptions, follow, inTerminal, isAttended } from '../follow/follow.ts';
import { readMessage } from '../input.ts';
import { commandLine } from '../invocation.ts';
import { forkInRole, isNewRole } from '../resume-in-role.ts';
import { withApp } from '../with-app.ts';

interface RunOptions extends ChatFlags, FollowOptions, CompareFlags, CsvFlags {
  resume?: string | true;
  attach?: string[];
}

const CSV_FLAGS = /^(csv|out|headerless|idColumn|pool|parallel|limit|retryFailed|allRows)$/;
const ANSWER_AGAIN = 'Give your answer again, as JSON.';
const STDIN = /^(-|\/dev\/stdin|\/dev\/fd\/0)$/;
const hasCsvFlags = (options: RunOptions): boolean => Object.keys(options).some((flag) => CSV_FLAGS.test(flag));
const takesStdin = ({ csv, schema }: RunOptions): boolean => [csv, schema].some((file = '') => STDIN.test(file));

export async function run(folder: string, words: string[], options: RunOptions): Promise<number> {
  // In a CSV job, --agent and --schema are for its workers.
  const settings = hasCsvFlags(options) ? settingsFromFlags(options) : await chatSettings(folder, options);
  const compare = compareFromFlags(options);
  if (options.resume !== undefined) {
    return withApp({ attended: isAttended(options) }, (app) => resume(app, folder, words, settings, options));
  }
  checkRounds(options, settings);
  const { text, media } = await readMessage(
    words,
    takesStdin(options) ? 'ignored' : words.length ? 'optional' : 'required',
  );
  if (!text && !media && !options.attach)
    throw new UserError(`Give a prompt, as in: ${commandLine('run', 'review each package')}`);
  return withApp({ attended: isAttended(options) }, async (app) => {
    await settleTrust(app, folder, options, inTerminal());
    await checkNames(app, folder, settings);
    const attachments = await attachFiles(app, folder, options.attach, media);
    if (attachments && options.csv) throw new UserError('A CSV job takes no attachment. Name the file in the prompt.');
    const chat = { folder, text, attachments, settings };
    const start = hasCsvFlags(options)
      ? await (await import('../csv-flags.ts')).prepare(app, chat, options)
      : () => app.start(compare ? comparingChat(app, chat, compare) : chat);
    return follow(app, options, { begin: async () => (await start()).id });
  });
}

async function resume(app: App, here: string, words: string[], set: Overrides, options: RunOptions): Promise<number> {
  const found = findResumed(app.store, here, options.resume, words);
  const { agent, chat, words: prompt } = found;
  const { text: typed, media } = await readMessage(prompt, takesStdin(options) ? 'ignored' : 'optional');
  const compare = compareFromFlags(options);
  if (chat.holder?.reachable) {
    const ways = `Steer it with \`${commandLine('send', agent.id, 'TEXT')}\`, or end it with \`${commandLine('stop', agent.id)}\`.`;
    throw new UserError(`Chat ${chat.id} is running in process ${chat.holder.pid}. ${ways}`, 'conflict');
  }
  await settleTrust(app, chat.folder, options, inTerminal());
  await checkNames(app, chat.folder, set, chat.settings);
  if (compare) checkModels(app, { folder: chat.folder, settings: { ...chat.settings, ...set } }, compare);
  const attachments = await attachFiles(app, chat.folder, options.attach, media);
  const isForAnswer = options.agent !== undefined || options.schema !== undefined;
  if (isForAnswer && agent.parentId)
    throw new UserError('A sub-agent keeps its role and schema. Give --resume without them.');
  const isForJob = hasCsvFlags(options) || (isForAnswer && app.store.agents.launch(agent.id).engine === 'csv');
  // The answer that it has given was never held to this schema.
  const isUnchecked =
    !isForJob && agent.state === 'completed' && set.resultSchema && set.resultSchema !== chat.settings.resultSchema;
  const text = compare ? compareMessage(compare, typed) : typed || (isUnchecked && !attachments ? ANSWER_AGAIN : '');
  const order = isForJob && (await import('../csv-flags.ts')).orderFor(app, agent, options);
  const takesRole = !isForJob && isNewRole(app, found, set.role);
  if (takesRole && !text && !attachments) throw new UserError(`Give the role ${set.role} a prompt.`);
  const target = takesRole ? await forkInRole(app, found, set.role) : found;
  const [chatId, agentId] = [target.chat.id, target.agent.id];
  return follow(app, options, {
    agent: target.agent,
    async begin() {
      if (Object.keys(set).length) await app.command(chatId, { type: 'configure', set: withRules(chat.settings, set) });
      // Both are posted before the job first looks, so a new instruction reaches every row.
      const messages = [...(text || attachments ? [{ text, attachments }] : []), ...(order ? [{ text: order }] : [])];
      await Promise.all(messages.map((each) => app.command(chatId, { type: 'message', agent: agentId, ...each })));
      if (messages.length === 0 && agent.state !== 'completed')
        await app.command(chatId, { type: 'resume', agent: agentId });
      return chatId;
    },
  });
}
