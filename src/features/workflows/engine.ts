// Runs a workflow: an agent that calls no model, and does what its script says.
import { basename } from 'node:path';
import type { WorkflowLaunch } from '../../protocol/agent.ts';
import { NO_USAGE } from '../../protocol/model.ts';
import { type Entry, isSteer } from '../../protocol/record.ts';
import type { RunHandle, Verdict } from '../../runtime/index.ts';
import { trustsFile } from '../../settings/trust.ts';
import { readScript } from './find.ts';
import { scriptInMessage } from './launch.ts';
import { Pass, type PassPlan } from './pass.ts';
import { parseScript } from './script.ts';

export async function runWorkflow(run: RunHandle): Promise<Verdict> {
  try {
    for (;;) {
      const pass = new Pass(run, planPass(run));
      const text = (await pass.toEnd()) || 'Done.';
      pass.agents.hearReports();
      if (pass.agents.areOutdated) continue;
      const { at } = run.append({ kind: 'text', text });
      run.append({ kind: 'step', finish: 'stop', model: run.agent.model, usage: NO_USAGE, startedAt: at });
      return { state: 'completed', result: text, detail: pass.agents.describeLeftovers() };
    }
  } finally {
    await holdAgents(run);
  }
}

/** Reads the script as it now is. */
function planPass(run: RunHandle): PassPlan {
  const { chat, agent, inbox, launch } = run;
  const { source, origin, args, outputTokens } = launch.workflow as WorkflowLaunch;
  const isForOneAgent = inbox.has(({ reports }) => reports);
  inbox.read(({ reports }) => !reports);
  const entries = chat.store.records.standing(agent.id);
  const sent = entries.flatMap((entry) => (entry.kind === 'message' && scriptInMessage(entry.text)) || []).at(-1);
  const script = sent ? parseScript(sent) : readScript(source ?? '');
  run.update({ phases: script.phases, phasesBegun: [] });
  const isTrusted =
    origin === 'project' ? trustsFile(chat.services.home, chat.folder, source ?? '') : origin === 'user';
  // A message retries what has failed, and so does resuming after a failure, unless the user has retried one alone.
  const retries = (entry: Entry): boolean =>
    entry.kind === 'message' ? isSteer(entry) : entry.kind === 'ending' && entry.state === 'failed' && !isForOneAgent;
  const last = entries.findLast((entry) => entry.kind === 'ending' || retries(entry));
  return {
    program: { file: basename(source ?? agent.name), body: script.body },
    isTrusted: isTrusted && !sent,
    retryBefore: last && retries(last) ? last.id : 0,
    args,
    outputTokens,
  };
}

/** Stops the agents that are still at work. With their reports taken, each goes on only if a later pass calls for it. */
async function holdAgents({ children, inbox, chat }: RunHandle): Promise<void> {
  for (const { agent } of children.live) children.stop(agent.id, 'ancestor');
  await Promise.all([...children.live].map((child) => child.ended));
  chat.unlessHalted(() => inbox.take(({ reports }) => reports));
}
