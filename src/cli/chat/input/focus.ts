/** Long enough to notice a question, and longer than the gap between two keys. */
export const GRACE_MS = 800;

/**
 * Whether keys go to a question or to the message. A question takes them by itself only once it has stood over an empty
 * box for a while with no key pressed, so whatever was being typed as it came stays a message.
 */
export class Focus {
  isOnQuestion = false;
  /** The user has turned to the message, and may take their time. */
  #isPinned = false;
  #cancel: (() => void) | undefined;

  constructor(
    /** Whether a question is on show, with no message, dialog or editor in its way. */
    private readonly isFree: () => boolean,
    private readonly onTaken: () => void,
  ) {}

  /** Whether the question will take the keys unless one is pressed. */
  get isWaiting(): boolean {
    return !this.isOnQuestion && !this.#isPinned && this.isFree();
  }

  /** Starts or ends the wait, after anything has changed. */
  update(): void {
    if (!this.isWaiting) this.restart();
    else if (!this.#cancel) this.#wait();
  }

  /** A key has come, so the wait begins anew at the next update. */
  restart(): void {
    this.#cancel?.();
    this.#cancel = undefined;
  }

  toggle(): void {
    this.#isPinned = this.isOnQuestion;
    this.isOnQuestion = !this.isOnQuestion;
  }

  /** Gives the keys to the message, until the next lull. */
  release(): void {
    this.isOnQuestion = this.#isPinned = false;
    this.restart();
  }

  #wait(): void {
    const timer = setTimeout(() => {
      // Keys that came while the process was busy are read before this.
      const afterInput = setImmediate(() => {
        this.#cancel = undefined;
        this.isOnQuestion ||= this.isWaiting;
        this.onTaken();
      });
      this.#cancel = () => clearImmediate(afterInput);
    }, GRACE_MS);
    this.#cancel = () => clearTimeout(timer);
  }
}
