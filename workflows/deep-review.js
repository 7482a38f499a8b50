export const meta = {
  name: 'deep-review',
  description: 'Review a change through several lenses, and verify each finding',
  argumentHint: '[what to review]',
  phases: [{ title: 'Review' }, { title: 'Merge duplicates' }, { title: 'Verify' }],
};

const DEFAULT_TARGET =
  'the uncommitted changes, new files included. If there are none, this branch since it left the default branch, or else the last commit';
const LENSES = {
  correctness: 'wrong results, missed cases, races, and callers that the change breaks',
  security: 'injection, missing checks of who may do what, and secrets or data that leak',
  failure: 'errors that are swallowed, data that can be lost, and resources that are never freed',
  performance: 'work or memory that grows faster than its input, and needless waits',
  tests: 'changed behaviour that no test covers, and tests that could not fail',
};
const SEVERITIES = ['high', 'medium', 'low'];

const object = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });
const list = (items) => ({ type: 'array', items });
const text = { type: 'string' };
const FINDING = object({ file: text, line: { type: 'integer' }, title: text, how: text, severity: { enum: SEVERITIES } });
const VERDICT = object({ isReal: { type: 'boolean' }, why: text });

const target = (typeof args === 'string' ? args : args?.target) || DEFAULT_TARGET;
const lenses = Object.entries(args?.lenses ?? LENSES);

phase('Review');
const reviews = await pipeline(lenses, ([lens, concern]) =>
  agent(
    `Review ${target}.
Look only for ${concern}. Read the code around each change before you judge it.
Report the faults that its author would want to fix, and nothing about style. In "how", give the input or the steps that bring each about. An empty list is a fine answer.`,
    { label: lens, agentType: 'review', effort: 'inherit', schema: object({ findings: list(FINDING) }) },
  ),
);
if (reviews.every((review) => !review)) throw new Error('No review finished.');
let findings = reviews.flatMap((review) => review?.findings ?? []);

if (findings.length > 1) {
  phase('Merge duplicates');
  const numbered = findings.map((finding, index) => `${index}: ${JSON.stringify(finding)}`).join('\n');
  const answer = await agent(
    `Which of these findings describe the same fault as an earlier one? Give their numbers. Read no files.\n${numbered}`,
    { label: 'duplicates', agentType: 'review', schema: object({ duplicates: list({ type: 'integer' }) }) },
  );
  findings = findings.filter((_, index) => index === 0 || !answer?.duplicates.includes(index));
}

phase('Verify');
const verdicts = await pipeline(findings, (finding) =>
  agent(
    `Under review: ${target}.
A reviewer claims this fault:
${JSON.stringify(finding)}
Try to refute it. Follow the code, its callers and its tests. It is real only if you can show how it comes about.`,
    { label: finding.title, agentType: 'review', effort: 'inherit', schema: VERDICT },
  ),
);

const judged = findings
  .map((finding, index) => ({ ...finding, verdict: verdicts[index] }))
  .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
const section = (title, items) =>
  items.length > 0 &&
  `## ${title}\n\n${items
    .map(({ file, line, title, how, severity, verdict }) => `- **${title}** (${severity}), \`${file}:${line}\`. ${verdict?.why ?? how}`)
    .join('\n')}`;
const confirmed = judged.filter(({ verdict }) => verdict?.isReal);
const refuted = judged.filter(({ verdict }) => verdict && !verdict.isReal);
const missing = lenses.filter((_, index) => !reviews[index]).map(([lens]) => lens);
return [
  `Findings: ${confirmed.length} confirmed, ${refuted.length} refuted.`,
  missing.length > 0 && `Not reviewed for: ${missing.join(', ')}.`,
  section('Confirmed', confirmed),
  section('Not verified', judged.filter(({ verdict }) => !verdict)),
]
  .filter(Boolean)
  .join('\n\n');
