// Makes docs/workbench.png: the real workbench and tools, with a scripted model. Run `npm run build` first.
import { fileURLToPath } from 'node:url';
import { onStage } from '../tests/support/stage.mjs';

const use = (name, input) => ({ toolCalls: [{ name, input }] });
const read = (path) => use('read', { path });
const grep = (pattern) => use('grep', { pattern });
const task = (description, agent, model) => ({ description, prompt: `${description}, and report back.`, agent, model });
const STILL_WORKING = new Promise(() => {});

const files = {
  'src/checkout/charge.ts': 'export const charge = (order) =>\n  retry(() => gateway.charge(order.total));\n',
  'src/checkout/retry.ts': 'export const retry = (send) => send().catch(send);\n',
  'src/webhooks/payments.ts': 'export const onPayment = (event) => orders.markPaid(event.order);\n',
  'tests/charge.test.ts': "test('charges the total', () => {});\n",
};

const SCRIPTS = {
  'Fix double charges': [
    { thinking: 'Two charges for one order point to a retry or to a replayed webhook.', ...grep('gateway.charge') },
    read('src/checkout/charge.ts'),
    {
      text: 'The charge is retried with no idempotency key, so a timeout could bill twice. I will split the work, and rule out the webhooks too.',
      ...use('delegate', {
        tasks: [
          task('Trace the retry path', 'explore', 'anthropic/claude-haiku-4-5'),
          task('Add an idempotency key', 'general'),
          task('Audit the payment webhooks', 'general'),
        ],
      }),
    },
  ],
  'Trace the retry path': [
    grep('retry'),
    read('src/checkout/retry.ts'),
    '`retry()` sends again after **any** error, even a timeout that comes after the gateway took the money.',
  ],
  'Add an idempotency key': [
    read('src/checkout/charge.ts'),
    use('edit', {
      path: 'src/checkout/charge.ts',
      old: 'charge(order.total)',
      new: 'charge(order.total, { key: order.id })',
    }),
  ],
  'Audit the payment webhooks': [
    read('src/webhooks/payments.ts'),
    use('delegate', task('Check the tests for replays', 'explore', 'anthropic/claude-haiku-4-5')),
  ],
  'Check the tests for replays': [grep('replay'), read('tests/charge.test.ts'), STILL_WORKING],
};

async function reply(first, step) {
  const planned = await (Object.entries(SCRIPTS).find(([name]) => first.includes(name))?.[1][step] ?? 'Done.');
  return { pace: { firstTokenMs: 1500 }, ...(typeof planned === 'string' ? { text: planned } : planned) };
}

await onStage({ project: 'storefront', files, reply }, async ({ browser, api, link }) => {
  const start = (text) => api('POST /chats', { text, settings: { model: 'anthropic/claude-sonnet-4-5' } });
  for (const text of ['Upgrade the image pipeline', 'Why is search slow?', 'Review the cart refactor'])
    await start(text);
  const chat = await start('Fix double charges at checkout');
  const page = await browser.newPage({
    viewport: { width: 1360, height: 850 },
    deviceScaleFactor: 2,
    reducedMotion: 'reduce',
  });
  await page.goto(link(`/chats/${chat.id}`));
  await page.getByRole('button', { name: 'Later' }).click();
  await page.getByRole('button', { name: 'Agents panel' }).click();

  await page.getByText('Read charge.test.ts').waitFor();
  await page.getByRole('textbox', { name: 'Message' }).click();
  await page.screenshot({ path: fileURLToPath(new URL('../docs/workbench.png', import.meta.url)) });
});
