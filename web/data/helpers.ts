/** A map whose `at` makes a missing value. */
export class DefaultMap<Member> extends Map<string, Member> {
  constructor(private readonly make: (key: string) => Member) {
    super();
  }

  at(key: string): Member {
    const member = this.get(key) ?? this.make(key);
    this.set(key, member);
    return member;
  }
}

const LINGER_MS = 1000;

/** Counts users of something that must be started. It stops a moment after the last, so a remount costs nothing. */
export function refCounted(start: () => () => void): () => () => void {
  let users = 0;
  let stop: (() => void) | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  return () => {
    users++;
    clearTimeout(timer);
    stop ??= start();
    return () => {
      if (--users > 0) return;
      timer = setTimeout(() => {
        stop?.();
        stop = undefined;
      }, LINGER_MS);
    };
  };
}

/** A stable empty list. */
export const NONE: never[] = [];
