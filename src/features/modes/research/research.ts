import * as z from 'zod/mini';
import { UserError } from '../../../protocol/errors.ts';
import { clip, plural } from '../../../protocol/format.ts';
import type { ResearchProgress, Source } from '../../../protocol/modes.ts';
import { delegate } from '../../../runtime/delegation/delegate.ts';
import type { Run } from '../../../runtime/run/run.ts';
import type { RuntimeTool, Verdict } from '../../../runtime/services.ts';
import { escaped } from '../../../runtime/wording.ts';
import { advance, leaveMode, type Mode, reservedRole, standingOf } from '../mode.ts';
import { checkCitations } from './citations.ts';
import { ledgerOf, wordLedger } from './ledger.ts';

const REPAIRS = 2;

const PROMPT = `Deep research mode: answer the user's question with a report. Plan two to five independent threads, and give them to the research tool in one call. Weigh what comes back, and call it again only for a gap that matters. Then end with a reply that is the whole report: the answer first, then the evidence, where sources disagree, and what is still unknown. Back each claim with a link copied from the ledger, such as [[1]](docs/a.md). Any other link, address or [number] outside backticks gets the report refused. Add no list of sources; the runtime does.`;

const RESEARCHER = reservedRole({
  name: 'researcher',
  tools: ['read', 'grep', 'glob', 'web_fetch'],
  inherits: ['web_search'],
  prompt: `Research the one question that you were given, in the workspace and on the web; you cannot change anything. Search widely, then open the best sources with read or web_fetch: only what is opened may be cited, never a search hit. Prefer primary sources, and look for evidence against your answer. Report your findings briefly, each with the exact path or address that supports it, then what conflicts and what you could not find.`,
});

const phaseOf = (run: Run) => standingOf<ResearchProgress>(run, 'research')?.progress.phase;
const enter = (run: Run, phase: ResearchProgress['phase'], sources: Source[], text: string): void =>
  void advance(run, { mode: 'research', phase, sources }, text);

const filled = z.string().check(z.minLength(1));
const input = z.object({
  threads: z.array(z.object({ title: filled, question: filled })).check(z.minLength(1), z.maxLength(5)),
});

const gather: RuntimeTool<z.infer<typeof input>> = {
  name: 'research',
  description:
    'Run up to five research threads in parallel, and get their findings with the ledger of sources. A researcher knows only its question, so make that complete.',
  input,
  changes: false,
  waits: true,
  intent: () => ({ tool: 'delegate', effect: 'read', subject: RESEARCHER.name, rules: [] }),
  async run({ threads }, context) {
    const { run } = context;
    if (phaseOf(run) === 'plan' && threads.length < 2) throw new UserError('Begin with two to five threads.');
    if (phaseOf(run) !== 'gather') enter(run, 'gather', ledgerOf(run), `Gathering, in ${threads.length} threads`);
    const tasks = threads.map(({ title, question }) => ({ description: title, prompt: question }));
    const call = { tasks, agent: RESEARCHER.name, model: 'inherit' };
    const result = await delegate.run(call, { ...context, roles: [RESEARCHER] });
    const sources = ledgerOf(run);
    enter(run, 'synthesise', sources, `Synthesising, from ${plural(sources.length, 'source')}`);
    return { ...result, text: `${result.text}\nThe ledger:\n${escaped(wordLedger(sources))}`.trim() };
  },
};

/** Asks for a better reply, or ends the run once it has had its chances. */
function sendBack(run: Run, about: 'check' | 'no_result', nudge: string, detail: string): Verdict | undefined {
  if ((run.tally.nudges[about] ?? 0) >= REPAIRS) return { state: 'failed', reason: about, detail };
  run.nudge(nudge, { about });
}

export const research: Mode = {
  extras: () => ({ prompt: PROMPT, tools: [gather as RuntimeTool] }),

  prepare(run) {
    if (!phaseOf(run)) enter(run, 'plan', [], 'Planning the research');
  },

  async judge(run) {
    if (phaseOf(run) === 'plan') {
      const nudge = 'Nothing has been gathered yet. Call research with two to five threads.';
      return sendBack(run, 'no_result', nudge, 'The model started no research.');
    }
    const report = run.tally.replies.last.trim();
    const { sources, problems } = checkCitations(report, ledgerOf(run));
    if (problems.length > 0) {
      const found = clip(problems.join(' '), 2000);
      const nudge = `The report is refused. ${found} Open a source before you cite it, or drop the claim. Put brackets and addresses that are not citations in backticks. Give the whole report again.\nThe ledger:\n${wordLedger(sources)}`;
      return sendBack(run, 'check', nudge, `The report's citations do not hold. ${found}`);
    }
    const cited = sources.flatMap(({ target, cited }, index) => (cited ? `- [${index + 1}] ${target}` : []));
    const text = `The report cites ${cited.length} of ${plural(sources.length, 'opened source')}.`;
    enter(run, 'report', sources, text);
    leaveMode(run);
    const list = cited.join('\n') || 'None was opened, so nothing here is backed by one.';
    return { state: 'completed', result: `${report}\n\n## Sources\n\n${list}` };
  },
};
