import { relative } from 'node:path';
import type { Intent } from '../../protocol/access.ts';
import { type Agent, isLive } from '../../protocol/agent.ts';
import type { Feature, RunHandle } from '../../runtime/index.ts';
import { rewritesWorkingTree } from './git-commands.ts';

const WRITING_TOOLS = ['write', 'edit', 'bash'];
const MOST_NAMED = 5;

/** Keeps agents that share a folder from undoing each other's work unseen. */
export const collisions: Feature = {
  attach(run) {
    let edited: Set<string> | undefined;
    return {
      beforeCall: (intent) => objectIfGitRewritesSharedFiles(run, intent),
      afterCall({ result: { changed, saw } }) {
        if (!changed || !saw || edited?.has(saw.path)) return undefined;
        edited = (edited ?? new Set<string>()).add(saw.path);
        warnOfOtherEditors(run, saw.path);
        return undefined;
      },
    };
  },
};

const displayName = ({ parentId, nickname }: Readonly<Agent>): string => (parentId ? nickname : "a chat's own agent");

const descendsFrom = (run: RunHandle | undefined, id: string): boolean =>
  run !== undefined && (run.agent.id === id || descendsFrom(run.parent, id));

/** An ancestor is always live, so it counts only once it has changed something. */
function writesBeside(run: RunHandle, other: RunHandle): boolean {
  const { agent, launch } = other;
  if (other === run || launch.checkout !== run.launch.checkout) return false;
  if (descendsFrom(run, agent.id)) return other.state.facts.filesChanged.length > 0;
  const awaitsChain = launch.after && run.chat.runs.has(launch.after);
  return (
    !awaitsChain && launch.access?.mode !== 'read-only' && launch.tools.some((tool) => WRITING_TOOLS.includes(tool))
  );
}

function objectIfGitRewritesSharedFiles(run: RunHandle, intent: Intent): { ask: string } | undefined {
  if (!rewritesWorkingTree(intent)) return undefined;
  const others = [...run.chat.runs.values()].filter((other) => writesBeside(run, other));
  if (others.length === 0) return undefined;
  const names = others.slice(0, MOST_NAMED).map(({ agent }) => displayName(agent));
  const more = others.length > MOST_NAMED ? ', …' : '';
  return { ask: `It can sweep away the edits of others who work in this folder now: ${names.join(', ')}${more}.` };
}

/** Call after a run's first edit of a file. It warns if another live run edited that file before. */
function warnOfOtherEditors(run: RunHandle, path: string): void {
  const { chat, agent } = run;
  const editors = chat.store.files.editors(path);
  const lastEdit = (id: string): number => editors.get(id) ?? 0;
  const others = [...editors.keys()]
    .filter((id) => lastEdit(id) < lastEdit(agent.id))
    // An ancestor that edited the file earlier has handed it on, and one that edits it now has not.
    .filter((id) => !descendsFrom(run, id) || lastEdit(id) > (agent.call ?? 0))
    .flatMap((id) => chat.agent(id) ?? chat.store.agents.get(id) ?? [])
    .filter(({ id, state, ending = 0 }) => isLive(state) && lastEdit(id) > ending);
  if (others.length === 0) return;
  const names = [...others, agent].map(displayName).join(' and ');
  const warning = `Warning: ${names} are editing ${relative(run.workspace.root, path)} at the same time.`;
  for (const { id } of [...others, agent]) chat.runs.get(id)?.update({ warning });
  chat.runs.get(chat.id)?.append({ kind: 'note', text: warning, warns: true });
}
