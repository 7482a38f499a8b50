import { PERMISSION_MODES } from '../../../protocol/access.ts';
import { EFFORTS } from '../../../protocol/model.ts';
import { CHAT_MODES } from '../../../protocol/modes.ts';
import type { BuiltIn, Ui } from '../ui.ts';

type Handler = (ui: Ui, args: string) => unknown;

/** Each loads its code when it first runs. */
const lazy =
  <Name extends string>(load: () => Promise<Record<NoInfer<Name>, Handler>>, name: Name): Handler =>
  async (ui, args) =>
    (await load())[name](ui, args);

const agents = () => import('./agents.ts');
const chats = () => import('./chats.ts');
const goingBack = () => import('./going-back.ts');
const info = () => import('./info.ts');
const settings = () => import('./settings.ts');

const nicknames = ({ conversation }: Ui): string[] =>
  [...conversation.agents.values()].flatMap(({ parentId, nickname }) => (parentId ? nickname : []));
const models = ({ app, conversation }: Ui): string[] => app.models.list(conversation.settings).map(({ ref }) => ref);

export const BUILT_INS: BuiltIn[] = [
  {
    name: 'agents',
    hint: '[name]',
    description: 'Pick a sub-agent to read, steer or stop',
    values: nicknames,
    run: lazy(agents, 'agents'),
  },
  {
    name: 'bisect',
    hint: 'command',
    description: 'Find the step that made a command fail',
    run: lazy(() => import('./bisect.ts'), 'bisect'),
  },
  { name: 'browser', description: 'Open this chat in the browser', run: lazy(() => import('./browser.ts'), 'browser') },
  {
    name: 'connect',
    aliases: ['login'],
    description: 'Connect a model provider',
    run: lazy(() => import('./connect.ts'), 'connect'),
  },
  { name: 'context', description: "Show what fills the model's window", run: lazy(info, 'context') },
  {
    name: 'continue',
    hint: '[name]',
    description: 'Go on after a stop, a failure or a crash',
    run: lazy(agents, 'retry'),
  },
  { name: 'copy', description: 'Copy the last reply', run: lazy(info, 'copy') },
  { name: 'cost', description: 'Show tokens and cost, by model', run: lazy(info, 'cost') },
  {
    name: 'diff',
    hint: '[name]',
    description: 'Show what has been changed',
    values: nicknames,
    run: lazy(agents, 'diff'),
  },
  { name: 'exit', aliases: ['quit'], description: 'Leave', run: (ui) => ui.leave() },
  { name: 'help', description: 'List the keys and commands', run: async (ui) => (await info()).help(ui, BUILT_INS) },
  { name: 'jobs', description: 'Open, read or end a background command', run: lazy(() => import('./jobs.ts'), 'jobs') },
  {
    name: 'merge',
    hint: '[name]',
    description: "Bring a private checkout's work in",
    values: nicknames,
    run: lazy(agents, 'merge'),
  },
  {
    name: 'mode',
    hint: '[name]',
    description: 'Chat, swarm, plan, goal or research',
    values: () => CHAT_MODES,
    run: lazy(settings, 'mode'),
  },
  {
    name: 'model',
    hint: '[provider/id]',
    description: 'Switch the model',
    values: models,
    run: lazy(settings, 'model'),
  },
  { name: 'new', aliases: ['clear'], description: 'Start a new chat', run: lazy(chats, 'startNew') },
  {
    name: 'permissions',
    hint: '[mode]',
    description: 'Set what needs no question',
    values: () => PERMISSION_MODES,
    run: lazy(settings, 'permissions'),
  },
  { name: 'rename', hint: 'title', description: 'Give this chat a title', run: lazy(chats, 'rename') },
  { name: 'resume', hint: '[id]', description: 'Turn to an earlier chat', run: lazy(chats, 'resume') },
  {
    name: 'retry',
    hint: '[message]',
    description: 'Take the last turn back, and do it again',
    run: lazy(goingBack, 'retry'),
  },
  {
    name: 'rewind',
    hint: '[turn | step N | undo]',
    description: 'Go back, with the files',
    run: lazy(goingBack, 'rewind'),
  },
  {
    name: 'setup',
    aliases: ['mcp', 'hooks', 'skills', 'trust'],
    description: 'List the instructions, skills, hooks and MCP servers, and trust new ones',
    run: lazy(() => import('./setup.ts'), 'setup'),
  },
  {
    name: 'stop',
    hint: '[name]',
    description: 'Stop a sub-agent, or everything',
    values: nicknames,
    run: lazy(agents, 'stop'),
  },
  {
    name: 'thinking',
    hint: '[level]',
    description: 'Set how much the model thinks',
    values: () => EFFORTS,
    run: lazy(settings, 'thinking'),
  },
];

export const findBuiltIn = (typed = ''): BuiltIn | undefined =>
  BUILT_INS.find(({ name, aliases }) => name === typed || aliases?.includes(typed));
