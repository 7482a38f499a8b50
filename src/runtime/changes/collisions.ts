import { relative } from 'node:path';
import type { Intent } from '../../protocol/access.ts';
import { type Agent, isLive } from '../../protocol/agent.ts';
import { rewritesWorkingTree } from '../../tools/index.ts';
import type { Run } from '../run/run.ts';

/** Keeps agents that share a folder from undoing each other's work unseen. */

const WRITING_TOOLS = ['write', 'edit', 'bash'];
const NAMED = 5;

const nameOf = ({ parentId, nickname }: Agent): string => (parentId ? nickname : "a chat's own agent");

const descendsFrom = (run: Run | undefined, id: string): boolean =>
  run !== undefined && (run.agent.id === id || descendsFrom(run.parent, id));

/** An ancestor is always live, so it counts only once it has changed something. */
function writesBeside(run: Run, other: Run): boolean {
  const { agent, launch } = other;
  if (other === run || launch.checkout !== run.launch.checkout) return false;
  if (descendsFrom(run, agent.id)) return other.tally.facts.filesChanged.length > 0;
  const awaitsChain = launch.after && run.session.supervisor.runs.has(launch.after);
  return (
    !awaitsChain && launch.access?.mode !== 'read-only' && launch.tools.some((tool) => WRITING_TOOLS.includes(tool))
  );
}

/** The intent as the user must be asked about it, if it has git rewrite a folder that others are writing in. */
export function sweepOverOthers(run: Run, intent: Intent): Intent | undefined {
  if (!rewritesWorkingTree(intent)) return undefined;
  const others = [...run.session.supervisor.runs.values()].filter((other) => writesBeside(run, other));
  if (others.length === 0) return undefined;
  const names = others.slice(0, NAMED).map(({ agent }) => nameOf(agent));
  const warning = `It can sweep away the edits of others who work in this folder now: ${names.join(', ')}${others.length > NAMED ? ', …' : ''}.`;
  return { ...intent, rules: [], warning: [warning, intent.warning].filter(Boolean).join(' ') };
}

/** Call before an edit is kept. It warns the first time that a run edits a file which another live run has edited. */
export function warnOfCollision(run: Run, path: string): void {
  const { session, agent } = run;
  const editors = session.store.files.editors(path);
  const isOfThisRun = ({ id, ending = 0 }: Agent): boolean => (editors.get(id) ?? 0) > ending;
  if (isOfThisRun(agent)) return;
  // An ancestor that edited the file earlier has handed it on, and one that edits it now has not.
  const others = [...editors.keys()]
    .filter((id) => !descendsFrom(run, id) || (editors.get(id) ?? 0) > (agent.call ?? 0))
    .flatMap((id) => session.supervisor.agent(id) ?? session.store.agents.get(id) ?? [])
    .filter((other) => isLive(other.state) && isOfThisRun(other));
  if (others.length === 0) return;
  const text = `Warning: ${[...others, agent].map(nameOf).join(' and ')} are editing ${relative(run.workspace.root, path)} at the same time.`;
  for (const each of [...others, agent].flatMap(({ id }) => session.supervisor.runs.get(id) ?? [])) {
    each.agent.warning = text;
    each.save();
  }
  session.supervisor.runs.get(agent.chatId)?.append({ kind: 'note', text, warns: true });
}
