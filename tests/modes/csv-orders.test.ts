import { expect, test } from 'vitest';
import { readMessage } from '../../src/features/csv/orders.ts';
import { ORDERS } from '../../src/protocol/csv.ts';

test.each([
  [ORDERS.retry, 'retry', ''],
  ['retry the failed rows', 'retry', ''],
  ['OK, please re-run the ones that failed, thanks!', 'retry', ''],
  ['Can you try the failures again?', 'retry', ''],
  ['try again', 'retry', ''],
  ['Retry all failed rows, but answer in French.', 'retry', 'answer in French.'],
  [ORDERS.rest, 'rest', ''],
  ['Go ahead with the rest', 'rest', ''],
  ['run all rows. Be brief', 'rest', 'Be brief'],
  ['continue', 'resume', ''],
])('%j is an order', (text, order, addition) => {
  expect(readMessage(text)).toEqual({ order, addition });
});

test.each([
  "Don't retry the failed rows.",
  'Retry a fetch that fails.',
  'If it fails, try again.',
  'Redo everything',
  'Please be brief.',
])('%j is for the workers', (text) => expect(readMessage(text)).toEqual({ addition: text }));
