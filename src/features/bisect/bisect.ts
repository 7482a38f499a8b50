import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { type History, openHistory } from '../../history/history.ts';
import { describeStep, type StepWork, workBySteps } from '../../history/steps.ts';
import type { Agent } from '../../protocol/agent.ts';
import {
  BISECT_SECONDS,
  type Bisection,
  type BisectOptions,
  type BisectRequest,
  type Trial,
} from '../../protocol/bisect.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Services } from '../../runtime/index.ts';
import { scratchOfAgent } from '../../settings/home.ts';
import type { Tables } from '../../store/store.ts';
import type { Checkout } from '../../tools/checkout/index.ts';
import { within } from '../../tools/local/paths.ts';
import { findFirstFailure } from './search.ts';
import { TestBed } from './test-bed.ts';
import { haveSameContents, Timeline } from './timeline.ts';

type Options = BisectRequest & BisectOptions & { signal: AbortSignal };

/** Runs a check over an agent's steps, in a private checkout that is then deleted, and names the step that broke it. */
export async function bisect(services: Services, store: Tables, agentId: string, options: Options): Promise<Bisection> {
  if (!options.check.trim()) throw new UserError('Give a command to check with.');
  const agent = store.agents.require(agentId);
  const history = openHistory(services, store, agent.chatId);
  history.requireFolder();
  const steps = await workBySteps(history, store, agent);
  if (steps.every(({ edits }) => edits.length === 0)) {
    throw new UserError('No step of this agent changed a file, so there is nothing to bisect.');
  }
  // The check sees old versions of secret files, and may print them.
  const views = await history.views();
  const own = store.checkouts.get<Checkout>(store.agents.launch(agentId).checkout)?.checkout;
  const { checkouts, chat } = history;
  const checkout = await (own ? checkouts.fork(own, 'bisect') : checkouts.create(chat.folder, 'bisect'));
  const scratch = scratchOfAgent(services.home, chat.id, basename(checkout.ref));
  try {
    const { workspace } = await checkouts.open(checkout);
    const settings = services.settings(chat.folder, chat.settings);
    const source = (own ?? checkout.parent).top;
    const { signal } = options;
    const bed = new TestBed({
      services,
      views,
      settings,
      files: store.files,
      checkout,
      workspace,
      source,
      scratch,
      signal,
    });
    const setup = settings.get('checkout.setup');
    const ready = setup ? await bed.run(setup, BISECT_SECONDS.most) : undefined;
    if (ready?.passed === false) throw new UserError(`checkout.setup did not pass: ${ready.output}`);
    return await search({ history, store, agent, steps, source, bed }, options);
  } finally {
    await checkouts.destroy(checkout);
    await rm(scratch, { recursive: true, force: true });
  }
}

interface Scene {
  history: History;
  store: Tables;
  agent: Agent;
  steps: StepWork[];
  source: string;
  bed: TestBed;
}

async function search(scene: Scene, { check, seconds, onTrial }: Options): Promise<Bisection> {
  const { history, store, agent, steps, source, bed } = scene;
  const edits = store.files
    .inChat(agent.chatId)
    .filter(({ id, path }) => id > (steps[0]?.step.id ?? 0) && within(source, path));
  const writing = steps.filter((step) => step.edits.some(({ path }) => within(source, path)));
  const own = new Set(writing.flatMap((step) => step.edits.map(({ id }) => id)));
  const timeline = new Timeline(
    writing.map((step) => step.edits.filter(({ path }) => within(source, path))),
    edits.filter(({ id }) => !own.has(id)),
  );
  const numberOf = (index: number): number => writing[index]?.step.number ?? 0;

  const trials: Trial[] = [];
  const outputs = new Map<string, string>();
  async function passes(when: Trial['when'], index: number): Promise<boolean> {
    await bed.restore(timeline[when](index));
    const { passed, output } = await bed.run(check, seconds ?? BISECT_SECONDS.usual);
    outputs.set(`${when} ${index}`, output);
    const trial = { step: numberOf(index), when, passed };
    trials.push(trial);
    onTrial?.(trial);
    return passed;
  }
  const end = (outcome: Bisection['outcome'], summary: string, failedAt = ''): Bisection => ({
    outcome,
    step: null,
    summary,
    output: outputs.get(failedAt) ?? '',
    trials,
  });

  const last = writing.length - 1;
  if (await passes('after', last)) return end('passes', "The check passes after the agent's last step.");
  // Point 0 is the start, and each further point follows a step.
  const point = await findFirstFailure(writing.length, (at) =>
    at === 0 ? passes('before', 0) : passes('after', at - 1),
  );
  const index = (point ?? 0) - 1;
  const culprit = writing[index];
  if (!culprit) return end('never_passed', "The check failed before the agent's first change too.", 'before 0');
  const isUndisturbed = index === 0 || haveSameContents(timeline.after(index - 1), timeline.before(index));
  if (!isUndisturbed && !(await passes('before', index))) {
    const between = `between steps ${numberOf(index - 1)} and ${numberOf(index)}`;
    return end(
      'others',
      `No step of this agent broke the check. Somebody else's change ${between} did.`,
      `before ${index}`,
    );
  }
  return {
    ...end('found', `Step ${numberOf(index)} broke the check.`, `after ${index}`),
    step: numberOf(index),
    details: await describeStep(history, store, agent, steps, culprit),
  };
}
