/** One thing for each key, made on first use. */
export class Family<Member> extends Map<string, Member> {
  constructor(private readonly make: (key: string) => Member) {
    super();
  }

  at(key: string): Member {
    const member = this.get(key) ?? this.make(key);
    this.set(key, member);
    return member;
  }
}

/** Counts users of something that must be started. It stops a moment after the last, so a remount costs nothing. */
export function shared(start: () => () => void, lingerMs = 1000): () => () => void {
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
      }, lingerMs);
    };
  };
}

/** A stable empty list. */
export const NONE: never[] = [];
