import type { Agent } from '../../protocol/agent.ts';
import { plural } from '../../protocol/format.ts';
import { describeAbandoned, describePoint, type RewindOutcome } from '../../protocol/rewind.ts';
import { oneLine } from '../output.ts';
import { agentLabel } from './agents.ts';

const FILES_LISTED = 50;
const CHANGES = { added: 'restored', deleted: 'removed ', modified: 'changed ' };
const UNCERTAIN = "* A command changed it, so this may include someone else's save during that command.";
const SUBJECTS = { files: 'the files of ', conversation: 'the conversation of ' };

/** What a rewind did or would do, a line each. */
export function describeRewind(outcome: RewindOutcome, agent: Agent): string[] {
  const { done, undo, only, files, conflicts, warnings, stops } = outcome;
  if (conflicts.length > 0) {
    const named = conflicts.map(({ path, reason }) => `  ${oneLine(path)}: ${reason}`);
    return [`Nothing was changed: ${plural(conflicts.length, 'conflict')}.`, ...named];
  }
  const verb = undo ? `${done ? 'Undid' : 'Would undo'} the rewind of` : done ? 'Rewound' : 'Would rewind';
  const subject = `${only ? SUBJECTS[only] : ''}${agentLabel(agent)}`;
  const count = only === 'conversation' ? '' : `: ${plural(files.length, 'file')}`;
  const point = outcome.turn || outcome.step ? ` to before ${describePoint(outcome)}` : ', which was cut short';
  const abandoned = describeAbandoned(outcome.abandoned);
  return [
    `${verb} ${subject}${point}${count}.`,
    ...files
      .slice(0, FILES_LISTED)
      .map(({ path, change, uncertain }) => `  ${CHANGES[change]}  ${oneLine(path)}${uncertain ? ' *' : ''}`),
    files.length > FILES_LISTED && `  and ${files.length - FILES_LISTED} more`,
    files.slice(0, FILES_LISTED).some(({ uncertain }) => uncertain) && `  ${UNCERTAIN}`,
    abandoned && `${done ? 'Abandoned' : 'Would abandon'} ${abandoned}.`,
    stops.length > 0 && `${done ? 'Stopped' : 'Would stop'} ${stops.join(', ')}.`,
    ...warnings.map(oneLine),
  ].flatMap((line) => line || []);
}
