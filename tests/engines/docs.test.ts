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

const row = (cells) => `| ${cells.map((cell) => ({ true: 'yes', false: 'no' })[cell] ?? cell).join(' | ')} |\n`;

test("the docs' table of capabilities is the declarations", async () => {
  const heads = ['Engine', ...Object.keys(COLUMNS)];
  const rows = Object.entries(ENGINES).map(([name, engine]) => [
    `\`${name}\``,
    ...Object.values(COLUMNS).map((cell) => cell(engine)),
  ]);
  const table = [heads, heads.map(() => '---'), ...rows].map(row).join('');
  const page = readFileSync(new URL('../../docs/engines.md', import.meta.url), 'utf8');
  const renewed = page.replace(/(<!-- Generated.*\n)[^<]*(<!-- End)/, `$1\n${table}\n$2`);
  await expect(renewed).toMatchFileSnapshot('../../docs/engines.md');
});
