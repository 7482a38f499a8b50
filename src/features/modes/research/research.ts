import * as z from 'zod/mini';
import type { Definition } from '../../../protocol/definition.ts';
import { UserError } from '../../../protocol/errors.ts';
import { clip, jsonIn, plural } from '../../../protocol/format.ts';
import { listCited, type ResearchProgress, type Source } from '../../../protocol/modes.ts';
import {
  type CallContext,
  delegateTasks,
  type Feedback,
  type Result,
  type RunHandle,
  type RunHooks,
  type RuntimeTool,
  type Verdict,
} from '../../../runtime/index.ts';
import { latestProgress, leaveMode, recordProgress, reservedRole } from '../progress.ts';
import { checkCitations, textsIn } from './citations.ts';
import { openedSources, renderLedger } from './ledger.ts';

const PROMPT = `Deep research mode: answer the user's question with a report. Plan two to five independent threads, and give them to the research tool in one call. Weigh what comes back, and call it again only for a gap that matters. Then end with a reply that is the whole report: the answer first, then the evidence, where sources disagree, and what is still unknown. Back each claim with a link copied from the ledger, such as [[1]](docs/a.md). Any other link, address or [number] outside backticks gets the report refused. Add no list of sources; the runtime does.`;

const AS_JSON = `The user wants the report as JSON, by their schema. Its strings are held to the same rule, but need cite nothing.`;

const RESEARCHER = reservedRole({
  name: 'researcher',
  tools: ['read', 'grep', 'glob', 'web_fetch'],
  inherits: ['web_search'],
  prompt: `Research the one question that you were given, in the workspace and on the web; you cannot change anything. Search widely, then open the best sources with read or web_fetch: only what is opened may be cited, never a search hit. Prefer primary sources, and look for evidence against your answer. Report your findings briefly, each with the exact path or address that supports it, then what conflicts and what you could not find.`,
});

/** Researchers work for the agent, so they hold no tool that its role lacks. */
function researcherFor({ launch, tools }: RunHandle): Definition {
  if (!launch.role) return RESEARCHER;
  const held = (names: string[] = []): string[] => names.filter((name) => tools.find(name));
  return { ...RESEARCHER, tools: held(RESEARCHER.tools), inherits: held(RESEARCHER.inherits), only: launch.only };
}

const wantsJson = ({ chat }: RunHandle): boolean => Boolean(chat.settings().get('resultSchema'));
const currentPhase = (run: RunHandle) => latestProgress<ResearchProgress>(run, 'research')?.progress.phase;
const enter = (run: RunHandle, phase: ResearchProgress['phase'], sources: Source[], text: string) =>
  recordProgress(run, { mode: 'research', phase, sources }, text);

const filled = z.string().check(z.minLength(1));
const input = z.object({
  threads: z.array(z.object({ title: filled, question: filled })).check(z.minLength(1), z.maxLength(5)),
});

const gather: RuntimeTool<z.infer<typeof input>> = {
  name: 'research',
  description:
    'Run up to five research threads in parallel, and get their findings with the ledger of sources. A researcher knows only its question, so make that complete. It reads files and web pages, and runs no commands.',
  input,
  changes: false,
  unshared: true,
  waits: true,
  prepare: ({ threads }, context) => ({
    intent: { tool: 'delegate', effect: 'read', subject: RESEARCHER.name, rules: [] },
    execute: () => runThreads(threads, context),
  }),
};

export const researchTool = gather as RuntimeTool;

async function runThreads(threads: z.infer<typeof input>['threads'], context: CallContext): Promise<Result> {
  const { run } = context;
  if (currentPhase(run) === 'plan' && threads.length < 2) throw new UserError('Begin with two to five threads.');
  if (currentPhase(run) !== 'gather')
    enter(run, 'gather', openedSources(run), `Gathering, in ${threads.length} threads`);
  const tasks = threads.map(({ title, question }) => ({
    description: clip(title, 80),
    prompt: question,
    role: RESEARCHER.name,
    callModel: 'inherit',
  }));
  const result = await delegateTasks(context, { tasks, roles: () => [researcherFor(run)] });
  const sources = openedSources(run);
  if (!result.unfinished) enter(run, 'synthesise', sources, `Synthesising, from ${plural(sources.length, 'source')}`);
  return { ...result, text: `${result.text}\nThe ledger:\n${renderLedger(sources)}`.trim() };
}

function reviewReport(run: RunHandle, report: string): Verdict | Feedback {
  if (currentPhase(run) === 'plan') {
    return {
      feedback: 'Nothing has been gathered yet. Call research with two to five threads.',
      failure: { reason: 'no_result', detail: 'The model started no research.' },
    };
  }
  const isJson = wantsJson(run);
  const { sources, problems } = checkCitations(isJson ? textsIn(jsonIn(report)) : report, openedSources(run));
  if (problems.length > 0) {
    const found = clip(problems.join(' '), 2000);
    return {
      feedback: `The report is refused. ${found} Open a source before you cite it, or drop the claim. Put brackets and addresses that are not citations in backticks. Give the whole report again.\nThe ledger:\n${renderLedger(sources)}`,
      failure: { reason: 'check', detail: `The report's citations do not hold. ${found}` },
    };
  }
  const cited = listCited(sources).map((line) => `- ${line}`);
  enter(run, 'report', sources, `The report cites ${cited.length} of ${plural(sources.length, 'opened source')}.`);
  leaveMode(run);
  if (isJson) return { state: 'completed', result: report };
  const list = cited.join('\n') || 'None was opened, so nothing here is backed by one.';
  return { state: 'completed', result: `${report}\n\n## Sources\n\n${list}` };
}

export const research = (run: RunHandle): RunHooks => ({
  prompt: () => (wantsJson(run) ? `${PROMPT} ${AS_JSON}` : PROMPT),
  start() {
    if (!currentPhase(run)) enter(run, 'plan', [], 'Planning the research');
    return undefined;
  },
  review: (reply) => reviewReport(run, reply),
});
