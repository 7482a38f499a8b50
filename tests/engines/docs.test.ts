import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ENGINES } from '../../src/protocol/engines.ts';

const COLUMNS = {
  Nesting: ({ nesting }) => nesting,
  Text: ({ text }) => text,
  'Tool results': ({ toolResults }) => toolResults,
  Model: ({ model }) => model,
  Tokens: ({ tokens }) => tokens,
  'Stop one': ({ stopsOne }) => stopsOne,
  'Keeps history for follow-ups': ({ followUps }) => followUps,
  'Read-only': ({ gate }) => gate !== 'what it asks',
  Gate: ({ gate }) => gate,
  Invariants: ({ invariants }) => invariants.join(', '),
  'Real program tried': ({ tried }) => tried,
};

const GENERATED = /(<!-- Generated.*\n)[^<]*(<!-- End)/;

const row = (cells) => `| ${cells.map((cell) => ({ true: 'yes', false: 'no' })[cell] ?? cell).join(' | ')} |\n`;

test("the docs' table of capabilities is the declarations", async () => {
  const heads = ['Engine', ...Object.keys(COLUMNS)];
  const rows = Object.entries(ENGINES).map(([name, engine]) => [
    `\`${name}\``,
    ...Object.values(COLUMNS).map((cell) => cell(engine)),
  ]);
  const table = [heads, heads.map(() => '---'), ...rows].map(row).join('');
  const page = readFileSync(new URL('../../docs/engines.md', import.meta.url), 'utf8');
  // Without its markers, the page would be compared with itself.
  expect(page).toMatch(GENERATED);
  const renewed = page.replace(GENERATED, (_, start, end) => `${start}\n${table}\n${end}`);
  await expect(renewed).toMatchFileSnapshot('../../docs/engines.md');
});
