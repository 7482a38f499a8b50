import { relative } from 'node:path';
import {
  type CsvJob,
  formatCount,
  formatProgress,
  formatRows,
  formatSpend,
  ORDERS,
  rowsDone,
  rowsWanted,
} from '../../protocol/csv.ts';
import { formatDuration } from '../../protocol/format.ts';
import type { RunHandle } from '../../runtime/index.ts';

const BAR_CELLS = 10;
const ESTIMATE_AFTER = 10;
const NOTE_GAP_MS = 5000;
const FAILURES_NAMED = 10;

/** What one run of a job tells the user. However many rows there are, it adds only a few entries to the record. */
export class Progress {
  readonly #began = Date.now();
  readonly #doneBefore: number;
  #settled = 0;
  #failures = 0;
  #noted = { at: Date.now(), filled: 0 };

  constructor(
    private readonly run: RunHandle,
    private readonly job: CsvJob,
  ) {
    this.#doneBefore = rowsDone(job);
  }

  /** Call it once the row has been counted. */
  settled(failure?: string): void {
    const { job } = this;
    job.msPerRow = (Date.now() - this.#began) / ++this.#settled;
    if (failure && ++this.#failures <= FAILURES_NAMED) this.#note(failure);
    const isFirstSample = this.#doneBefore < ESTIMATE_AFTER && rowsDone(job) === ESTIMATE_AFTER;
    if (isFirstSample && rowsWanted(job) > 2 * ESTIMATE_AFTER) this.#note(this.#estimate());
  }

  /** Puts the bar on the agent's row, and now and then in its record, for a log. */
  show(): string {
    const { run, job } = this;
    const filled = Math.min(BAR_CELLS, Math.floor((BAR_CELLS * rowsDone(job)) / rowsWanted(job)));
    const figures = formatProgress(job, run.agent.usage, true);
    if (filled > this.#noted.filled && Date.now() - this.#noted.at > NOTE_GAP_MS) {
      this.#noted = { at: Date.now(), filled };
      this.#note(figures);
    }
    const detail = `${'█'.repeat(filled).padEnd(BAR_CELLS, '░')} ${figures}`;
    run.update({ detail });
    return detail;
  }

  summary(): string {
    const { run, job } = this;
    const left = job.total - rowsDone(job);
    const spent = formatSpend(run.agent.usage);
    const near = relative(run.workspace.root, job.output);
    const isTrial = left > 0 && rowsDone(job) >= rowsWanted(job);
    const tell = (order: string, flag: string): string =>
      run.parent ? `message it "${order}"` : `send "${order}", or resume it with ${flag}`;
    return [
      `${formatCount(job.completed)} of ${formatRows(job.total)} completed${job.failed ? ` and ${formatCount(job.failed)} failed` : ''}, for ${spent}.`,
      `The results are in ${near.startsWith('..') ? job.output : near}.`,
      run.parent && job.remark,
      isTrial && `${this.#estimate()} To go on, ${tell(ORDERS.rest, '--all-rows')}.`,
      run.parent && job.failed > 0 && `To try those again, ${tell(ORDERS.retry, '--retry-failed')}.`,
    ]
      .filter(Boolean)
      .join(' ');
  }

  #estimate(): string {
    const { run, job } = this;
    const done = rowsDone(job);
    // The first rows all run at once, so their pace alone would understate that of the rest.
    const atOnce = job.parallel ?? 1;
    const rounds = Math.ceil(job.total / atOnce) / Math.ceil(Math.max(1, this.#settled) / atOnce);
    const time = this.#settled ? ` and take about ${formatDuration(rounds * (Date.now() - this.#began))}` : '';
    const cost = `about ${formatSpend(run.agent.usage, job.total / done)}`.replace('about <', 'under ');
    return `Judging by the first ${formatCount(done)}, all ${formatRows(job.total)} will cost ${cost}${time}.`;
  }

  #note(text: string): void {
    this.run.append({ kind: 'note', text });
  }
}
