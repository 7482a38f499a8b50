const LONGEST_SIGN_OFF = 200;

const CLOSING_PHRASES = [
  /^(all |i'?m |i am |i'?ve |i have |(the |my )?(task|work|review|analysis|investigation) (is )?)?(now |all )?(done|finished|completed?)( now| here)?$/,
  /^(ok(ay)?|all set|thanks|thank you|hope (this|that) helps|that'?s (all|it)|that is all)$/,
  /^nothing (else|more|further)( to \w+)?$/,
  /^(please )?let me know\b/,
  /^(see|as|the|my|full)\b(?!.*\d).*\babove$/,
];

/** Whether a reply only takes its leave, or points back. One clause that says anything else makes it an answer. */
export function isSignOff(reply: string): boolean {
  if (reply.length > LONGEST_SIGN_OFF) return false;
  const clauses = reply
    .toLowerCase()
    .replaceAll('’', "'")
    .split(/[.!;:,\n—]| - /)
    .map((clause) => clause.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, ''))
    .filter(Boolean);
  return clauses.length > 0 && clauses.every((clause) => CLOSING_PHRASES.some((phrase) => phrase.test(clause)));
}
