// A server's prompts, as the commands `/mcp__SERVER__PROMPT`.
import { UserError } from '../../protocol/errors.ts';
import type { CommandPlace, SlashCommand } from '../../runtime/index.ts';
import { serversOf } from './chat-servers.ts';
import { findServers } from './config/load.ts';
import { hostFor, locationsFor } from './host.ts';
import { Server } from './server.ts';
import { toSafe } from './servers.ts';
import type { PromptInfo } from './types.ts';

const WORD = /(?:(?<name>[\w-]+)=)?(?:"(?<double>[^"]*)"(?!\S)|'(?<single>[^']*)'(?!\S)|(?<bare>\S+))/g;

const hintFor = (prompt: PromptInfo): string =>
  prompt.arguments.map(({ name, required }) => (required ? `<${name}>` : `[${name}]`)).join(' ');

/** Words fill the arguments in order, or by `name=value`. The last one takes all that is left, as it was typed. */
export function promptArguments(prompt: PromptInfo, typed: string): Record<string, string> {
  const names = prompt.arguments.map(({ name }) => name);
  const values = new Map<string, string>();
  for (const { 0: word, index, groups = {} } of typed.matchAll(WORD)) {
    const { name, double, single, bare = '' } = groups;
    const open = names.filter((each) => !values.has(each));
    const rest = typed.slice(index).trim();
    if (name && names.includes(name)) values.set(name, double ?? single ?? bare);
    else if (!open[0]) throw new UserError(`${prompt.name} has too many arguments. It takes: ${hintFor(prompt)}`);
    else if (open.length > 1 || rest === word) values.set(open[0], name ? word : (double ?? single ?? bare));
    else {
      values.set(open[0], rest);
      break;
    }
  }
  const missing = prompt.arguments.find(({ name, required }) => required && !values.has(name));
  if (missing) throw new UserError(`${prompt.name} needs "${missing.name}". It takes: ${hintFor(prompt)}`);
  return Object.fromEntries(values);
}

const toCommand = (server: Server, prompt: PromptInfo): SlashCommand => ({
  name: toSafe(`mcp__${server.config.name}__${prompt.name}`),
  description: prompt.description,
  hint: hintFor(prompt) || undefined,
  source: server.config.source,
  async expand({ run, args }) {
    const takesNone = prompt.arguments.length === 0;
    const fetched = server.prompt(prompt.name, takesNone ? {} : promptArguments(prompt, args), run.signal);
    await run.raceWithAbort(fetched);
    run.signal.throwIfAborted();
    const { text, media = [] } = await fetched;
    return {
      // The user did not write it, so whatever looks like a secret is masked.
      text: [run.chat.store.masks.output(text), takesNone && args].filter(Boolean).join('\n\n'),
      attachments: media.map(({ name, mediaType, content }) => run.chat.store.files.upload(name, mediaType, content)),
    };
  },
});

/** Completion goes by what each server last listed, and starts none. */
async function serversFor({ services, folder, typed }: CommandPlace): Promise<Server[]> {
  if (typed) return (await serversOf(typed.run.chat).shared(false)).servers.servers;
  const found = await findServers(locationsFor(services, folder));
  return found.flatMap(({ config }) => (config ? new Server(config, hostFor(services, folder)) : []));
}

export const promptCommands = async (place: CommandPlace): Promise<SlashCommand[]> =>
  (await serversFor(place)).flatMap(
    (server) => server.catalogue?.prompts.map((prompt) => toCommand(server, prompt)) ?? [],
  );
