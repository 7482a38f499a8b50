// The live tree beneath the message box, and the dialog that picks an agent from it.
import { matchesKey } from '@earendil-works/pi-tui';
import { type Agent, isLive } from '../../protocol/agent.ts';
import { dotted } from '../../protocol/format.ts';
import { describeSpend } from '../text/agents.ts';
import { phaseLines } from '../text/phases.ts';
import { branches, countStates, formatRows, mostUrgent } from '../text/tree.ts';
import type { Conversation } from './conversation.ts';
import { type DialogMaker, framed } from './input/dialogs.ts';
import { accent, dim, fitLine, paint } from './theme.ts';

const PHASE_ROWS = 3;
const ACTIONS = { enter: 'read', s: 'stop', r: 'retry', d: 'diff', m: 'merge' } as const;
export type TreeAction = (typeof ACTIONS)[keyof typeof ACTIONS];

/** Without the chat's own row: the transcript above stands for it. */
const subAgentRows = (root: Agent, agents: Agent[]) => branches(root, agents).slice(1);

/** The sub-agents of the work under way, as many of the most urgent as fit. */
export function renderTree(
  { root, agents, isWorking }: Conversation,
  since: number,
  width: number,
  height: number,
): string[] {
  if (!root || !isWorking || agents.size < 2 || height < 2) return [];
  const present = [...agents.values()].filter(
    ({ state, endedAt = 0, abandoned }) => isLive(state) || (endedAt >= since && !abandoned),
  );
  // Their progress stands for all the agents that are not listed.
  const bars = present.filter(({ parentId, hasUnlisted, reason }) => parentId && hasUnlisted && reason === 'children');
  if (present.length < 2) return [];
  const count = dim(fitLine(`${countStates(present)} · ↓ to pick one`, width));
  // Their reports are in the transcript, and the rest of the turn may be long.
  if (!present.some(({ parentId, state }) => parentId && isLive(state))) return [count];
  const phases = phaseLines(present, [...agents.values()], width, paint).slice(-Math.floor(height / 2));
  const room = height - bars.length - phases.length;
  const shown = mostUrgent(new Map(present.map((agent) => [agent.id, agent])), Math.max(2, room));
  return [
    '',
    ...formatRows(subAgentRows(root, shown), width, paint),
    ...bars.map(({ detail = '' }) => fitLine(detail, width)),
    ...phases,
    count,
  ];
}

/** Every sub-agent of the chat, still live, with a key for each thing to do to one. Any other key begins a message. */
export const treePicker =
  (
    conversation: Conversation,
    /** Whether each private checkout is merged, by its agent. */
    standings: Record<string, string>,
    act: (action: TreeAction, agent: Agent) => void,
    type: (data: string) => void,
  ): DialogMaker<void> =>
  (done) => {
    const rows = () => {
      const { root, agents } = conversation;
      return root
        ? subAgentRows(
            root,
            [...agents.values()].filter(({ abandoned }) => !abandoned),
          )
        : [];
    };
    const withStanding = ({ agent, stem }: { agent: Agent; stem: string }) => ({
      agent: isLive(agent.state) ? agent : { ...agent, latest: dotted(standings[agent.id], agent.latest) },
      stem,
    });
    let selected = (rows().find(({ agent }) => isLive(agent.state)) ?? rows().at(-1))?.agent.id;
    const placeIn = (all: { agent: Agent }[]): number =>
      Math.max(
        0,
        all.findIndex(({ agent }) => agent.id === selected),
      );
    return {
      render(width, height) {
        const all = rows();
        const place = placeIn(all);
        const { id, parentId } = all[place]?.agent ?? {};
        const workflows = [id, parentId].flatMap((each) => conversation.agents.get(each ?? '') ?? []);
        const phases = phaseLines(workflows, [...conversation.agents.values()], width, paint).slice(-PHASE_ROWS);
        const room = Math.max(1, Math.min(height - 6 - phases.length, Math.ceil(height / 2)));
        const first = Math.max(0, Math.min(place - Math.floor(room / 2), all.length - room));
        const lines = formatRows(all.slice(first, first + room).map(withStanding), width - 2, paint);
        const marked = lines.map((line, index) => `${first + index === place ? accent('→') : ' '} ${line}`);
        const standing = [...conversation.agents.values()].filter(({ abandoned }) => !abandoned);
        const title = dotted(countStates(standing), ...describeSpend(standing.slice(1)));
        return framed(
          title,
          [...marked, ...phases],
          'Enter open · s stop · r retry · d diff · m merge · Esc back',
          width,
        );
      },
      handleKey(data) {
        const all = rows();
        const place = placeIn(all);
        const moves = { up: -1, down: 1, pageUp: -10, pageDown: 10 };
        const move = (Object.keys(moves) as (keyof typeof moves)[]).find((key) => matchesKey(data, key));
        if (move === 'up' && place === 0) return done();
        if (move) selected = all[Math.max(0, Math.min(all.length - 1, place + moves[move]))]?.agent.id;
        const key = (Object.keys(ACTIONS) as (keyof typeof ACTIONS)[]).find((each) => matchesKey(data, each));
        const agent = all[place]?.agent;
        if (!move && !key) {
          done();
          type(data);
        }
        if (!key || !agent) return;
        if (key === 'enter' || key === 'm') done();
        act(ACTIONS[key], agent);
      },
    };
  };
