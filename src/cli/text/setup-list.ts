import { homedir } from 'node:os';
import { formatTokens } from '../../protocol/format.ts';
import {
  byKind,
  countInForce,
  gather,
  type SetupItem,
  setupState,
  shownSource,
  totalTokens,
} from '../../protocol/setup.ts';
import { oneLine, type Paint } from '../output.ts';
import { pad, widest } from './columns.ts';

const STYLES = { 'in force': 'green', 'needs trust': 'yellow', off: 'red' } as const;
const STATE_WIDTH = widest(Object.keys(STYLES));
const MAX_NAME_WIDTH = 40;

function describeGroup(title: string, items: SetupItem[], folder: string, paint: Paint): string[] {
  const width = Math.min(MAX_NAME_WIDTH, widest(items.map(({ name }) => oneLine(name))));
  const detail = (text: string): string => `${' '.repeat(STATE_WIDTH + 6)}${oneLine(text)}`;
  function describe(item: SetupItem): string[] {
    const { name, tokens, when, grants, needsTrust } = item;
    const state = setupState(item);
    const source = shownSource(item.source, folder).replace(`${homedir()}/`, '~/');
    const facts = [source !== name && source, tokens && `${formatTokens(tokens)} tokens`, when].filter(Boolean);
    const columns = [paint(STYLES[state], pad(state, STATE_WIDTH)), pad(oneLine(name), width)];
    const line = `  ${columns.join('  ')}  ${paint('dim', oneLine(facts.join(' · ')))}`.trimEnd();
    return needsTrust && grants && grants !== name ? [line, detail(grants)] : [line];
  }
  // A reason that holds for several things in one file is given once, after them.
  const lines = gather(items, ({ source, reason }) => `${source} ${reason}`).flatMap(([, alike]) => [
    ...alike.flatMap(describe),
    ...(alike[0]?.reason ? [detail(alike[0].reason)] : []),
  ]);
  return [paint('bold', title), ...lines, ''];
}

/** All that was found, by kind, and how much of it is in force. */
export function listSetup(items: SetupItem[], folder: string, paint: Paint): string[] {
  if (items.length === 0)
    return ['No instructions, rules, skills, commands, hooks, agents, servers or plugins were found.'];
  return [
    ...byKind(items).flatMap((group) => describeGroup(group.title, group.items, folder, paint)),
    `${countInForce(items)}, adding about ${formatTokens(totalTokens(items))} tokens to each request.`,
  ];
}
