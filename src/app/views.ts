import type { JobLog } from '../protocol/api/views.ts';
import { clip } from '../protocol/format.ts';
import type { SetupItem } from '../protocol/setup.ts';
import type { Services } from '../runtime/index.ts';

/**
 * The output boundary. What is read from the record is masked already, so this is for all else that a client or a third
 * party gets. `history/views.ts` is its part for a chat's files.
 */
export class Views {
  constructor(private readonly services: Pick<Services, 'redactor'>) {}

  /** Only known secrets are masked, since a client sends the other values back. */
  settings<View>(view: View): View {
    return this.services.redactor.maskData(view, 'model');
  }

  /** A report on the user's own set-up. */
  report<Report>(report: Report): Report {
    return this.services.redactor.maskData(report, 'user');
  }

  /** Its name, reason and grants quote the file that it was found in. */
  setupItem(item: SetupItem): SetupItem {
    const { name, reason, grants } = item;
    return { ...item, ...this.services.redactor.maskData({ name, reason, grants }) };
  }

  /** A line of at most `chars`, from a user's file. */
  line(text: string, chars: number): string {
    return clip(this.services.redactor.mask(text), chars);
  }

  /** The last `bytes` of a background command's log, which that command can write to by itself. */
  async jobLog(path: string, bytes: number): Promise<JobLog> {
    const log = await (await import('./job-log.ts')).readLogTail(path, bytes);
    return { ...log, text: this.services.redactor.mask(log.text) };
  }

  /** Learns the secrets in a folder's files. */
  learn(folder: string): Promise<void> {
    return this.services.redactor.scan(folder);
  }

  /** For the scanner of what leaves the machine, which runs on a thread of its own: shares, traces and the log. */
  secrets(): string[] {
    return this.services.redactor.values();
  }
}
