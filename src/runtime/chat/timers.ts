/** `setTimeout` fires at once beyond this. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const afterHours = (hours: number, act: () => void): NodeJS.Timeout =>
  setTimeout(act, Math.min(hours * 3.6e6, LONGEST_TIMER_MS));
