import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { App } from '../../app/types.ts';
import type { Answer, Approval } from '../../protocol/chat.ts';
import { messageOf } from '../../protocol/errors.ts';
import { oneLine, say } from '../output.ts';
import { painterFor } from '../text/paint.ts';
import { describeQuestion, fateOf, rulesOf } from '../text/questions.ts';
import type { Asker } from './announcer.ts';
import type { View } from './view.ts';

/** What is typed this long before a question shows was not meant for it. Longer after one that went away mid-answer. */
const DEAF_MS = { usual: 50, replaced: 1000 };

/** What an answer for the whole chat would allow, if the question can have one. */
const lastingOf = (approval: Approval): string =>
  approval.question.kind === 'consent' ? 'this model' : oneLine(rulesOf(approval).join(', '));

/** Stands for the wish to edit a plan before answering. */
const EDIT: Answer = { verdict: 'withdrawn' };
const PLAN_CHOICES = ['y: approve', 'e: edit', 'n: reject', 'n REASON: have it revised'];

function parseAnswer(line: string, approval: Approval): Answer | undefined {
  const typed = line.trim();
  if (/^y(es)?$/i.test(typed)) return { verdict: 'once' };
  if (/^e(dit)?$/i.test(typed) && approval.question.kind === 'plan') return EDIT;
  if (/^a(lways)?$/i.test(typed) && lastingOf(approval)) return { verdict: 'chat' };
  const denial = /^no?(?:$|[\s,:]+(.*))/i.exec(typed);
  return denial ? { verdict: 'deny', reason: denial[1] || undefined } : undefined;
}

const parseReply = (line: string): Answer | undefined =>
  line.trim() ? { verdict: 'once', reply: line.trim() } : undefined;

/** In raw mode the terminal sends Ctrl-C as a key. */
const interrupt = (): void => void process.kill(process.pid, 'SIGINT');

async function discardTyping(ms: number, signal: AbortSignal): Promise<void> {
  const onData = (keys: Buffer): void => void (keys.includes(3) && interrupt());
  process.stdin.setRawMode(true).on('data', onData).resume();
  await sleep(ms, undefined, { signal }).catch(() => {});
  process.stdin.off('data', onData).pause().setRawMode(false);
}

/** Asks until there is an answer, or until `signal` takes the question away. */
function prompt(approval: Approval, waiting: number, signal: AbortSignal): Promise<Answer | undefined> {
  const paint = painterFor(process.stderr);
  const lasting = lastingOf(approval);
  const [asks = '', ...details] = describeQuestion(approval);
  const wantsWords = approval.question.kind === 'question';
  const isPlan = approval.question.kind === 'plan';
  const verdicts = isPlan ? [...PLAN_CHOICES] : ['y: allow once', 'n [reason]: deny'];
  const choices = wantsWords ? ['type your answer', 'Ctrl-D: let it decide'] : verdicts;
  if (lasting) choices.push(`a: allow ${lasting} for this chat`);
  if (waiting) choices.push(`${waiting} more waiting`);
  const lines = [
    `${paint('yellow', '◆')} ${paint('bold', asks)}`,
    ...details,
    paint('dim', `  ${choices.join(' · ')}`),
  ];
  const { columns, rows } = process.stderr;
  const height = details.reduce((sum, line) => sum + Math.ceil(line.length / columns), 4);
  if (rows && height > rows)
    lines.push(paint('yellow', '  The request is longer than the screen. Scroll up to read it all.'));
  process.stderr.write(`${lines.join('\n')}\n`);

  return new Promise((resolve) => {
    const input = createInterface({ input: process.stdin, output: process.stderr, signal, historySize: 0 });
    let answer: Answer | undefined;
    input.on('SIGINT', interrupt).on('line', (line) => {
      answer ??= wantsWords ? parseReply(line) : parseAnswer(line, approval);
      if (answer) input.close();
      else input.prompt();
    });
    input.on('close', () => {
      if (!answer) process.stderr.write('\r\x1b[K');
      // Otherwise the input has ended, as with Ctrl-D.
      resolve(answer ?? (signal.aborted ? undefined : { verdict: 'deny' }));
    });
    input.setPrompt(
      wantsWords ? '  Answer: ' : isPlan ? '  Approve? [y/e/n] ' : `  Allow? [y/n${lasting ? '/a' : ''}] `,
    );
    input.prompt();
  });
}

/** An edited plan is shown again, and is approved only then. */
async function promptWithEdits(approval: Approval, waiting: number, signal: AbortSignal): Promise<Answer | undefined> {
  let { question } = approval;
  let reply: string | undefined;
  for (;;) {
    const answer = await prompt({ ...approval, question }, waiting, signal);
    if (answer !== EDIT || question.kind !== 'plan')
      return reply && answer?.verdict === 'once' ? { ...answer, reply } : answer;
    const { editText } = await import('./edit-text.ts');
    const failed = (error: unknown) => void say(`The plan could not be edited: ${messageOf(error)}`);
    reply = (await editText(question.plan).catch(failed)) ?? reply;
    question = { ...question, plan: reply ?? question.plan };
    if (signal.aborted) return undefined;
  }
}

/** Asks in the terminal, one question at a time, oldest first. */
export function terminalAsker(app: App, view: View): Asker {
  const open = new Map<string, { approval: Approval; gone: AbortController }>();
  let asking = false;

  async function askAll(): Promise<void> {
    asking = true;
    const reveal = view.hide?.();
    let deaf = DEAF_MS.usual;
    // A Map's iterator also visits what is added meanwhile, and skips what is deleted.
    for (const [id, { approval, gone }] of open) {
      await discardTyping(deaf, gone.signal);
      if (gone.signal.aborted) continue;
      const explain = (): void => void process.stderr.write(`\r\x1b[K  No longer asked: ${gone.signal.reason}.\n`);
      gone.signal.addEventListener('abort', explain);
      const answer = await promptWithEdits(approval, open.size - 1, gone.signal);
      gone.signal.removeEventListener('abort', explain);
      deaf = answer ? DEAF_MS.usual : DEAF_MS.replaced;
      if (!answer) continue;
      await app
        .command(approval.chatId, { type: 'answer', approval: id, answer })
        .catch((error) => say(messageOf(error)));
      open.delete(id);
    }
    reveal?.();
    asking = false;
  }

  function withdraw(id: string, why: string): void {
    open.get(id)?.gone.abort(why);
    open.delete(id);
  }

  return {
    update(approval) {
      if (approval.answer) return withdraw(approval.id, fateOf(approval.answer));
      open.set(approval.id, { approval, gone: new AbortController() });
      if (!asking) void askAll();
    },
    close() {
      for (const id of open.keys()) withdraw(id, 'the run has ended');
    },
  };
}
