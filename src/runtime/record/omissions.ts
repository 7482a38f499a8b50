// What a record's epochs keep from the model: images and tools that its provider refused, and old tool output.
import { type Attachment, attachmentsForModel, type EntryOf } from '../../protocol/record.ts';
import { type ContextSource, type Incoming, overflowPath } from './messages.ts';

/** A shorter result takes little more room than the line that would replace it. */
const LONG_RESULT_CHARS = 1000;
const IMAGE_REFUSED = '[An image was left out here: the provider refused it.]';

/** Most records have no epoch, and each live agent has its own `Omissions`. */
const NONE: ReadonlySet<number> = new Set();
const setOf = (ids: number[]): ReadonlySet<number> => (ids.length > 0 ? new Set(ids) : NONE);

const isImage = ({ mediaType }: Attachment): boolean => mediaType.startsWith('image/');
export const hasImages = (entry: Incoming): boolean => attachmentsForModel(entry).some(isImage);

/** Sub-agents' reports and the user's instructions are not mere output, and stay. */
export const isClearable = (entry: EntryOf<'result'>): boolean =>
  !entry.reports && !entry.loaded && !entry.rendered && (entry.text.length > LONG_RESULT_CHARS || hasImages(entry));

/** What a record's epochs have left out. `Context` passes each entry through it on the way to the model. */
export class Omissions {
  readonly tools: string[];
  readonly #images: ReadonlySet<number>;
  readonly #cleared: ReadonlySet<number>;

  constructor(
    private readonly source: ContextSource,
    epochs: EntryOf<'epoch'>[],
  ) {
    // Another model may well take what one has refused.
    const refusals = epochs.flatMap(({ model, refused }) => (model === epochs.at(-1)?.model && refused) || []);
    this.tools = refusals.flatMap(({ tool }) => tool ?? []);
    this.#images = setOf(refusals.flatMap(({ images = [] }) => images));
    this.#cleared = setOf(epochs.flatMap(({ cleared = [] }) => cleared));
  }

  /** The entry as the model gets it. */
  apply<Shown extends Incoming>(entry: Shown): Shown {
    if (entry.kind === 'result' && this.#cleared.has(entry.id)) {
      const handle = entry.saw
        ? 'read the file again if you need it'
        : `its text is in ${overflowPath(this.source, entry)}`;
      return { ...entry, text: `[Old output, cleared to save room; ${handle}]`, attachments: undefined };
    }
    if (!this.#images.has(entry.id)) return entry;
    const attachments = attachmentsForModel(entry).filter((attachment) => !isImage(attachment));
    return { ...entry, text: `${IMAGE_REFUSED}\n${entry.text}`, attachments, prepared: undefined };
  }
}
