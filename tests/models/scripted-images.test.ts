import sharp from 'sharp';
import { expect, onTestFinished, test } from 'vitest';
import { startModelServer } from '../support/model-server.mjs';

test.for([
  ['png', 8000, 200],
  ['png', 8001, 400],
  ['jpeg', 8000, 200],
  ['jpeg', 8001, 400],
])('the scripted server answers a %s of %i pixels with %i, as Anthropic does', async ([format, height, status]) => {
  const server = await startModelServer({ script: () => ({ text: 'Seen.' }) });
  onTestFinished(() => server.close());
  const image = await sharp({ create: { width: 8, height, channels: 3, background: 'white' } })
    .toFormat(format)
    .toBuffer();
  const source = { type: 'base64', media_type: `image/${format}`, data: image.toString('base64') };
  const messages = [{ role: 'user', content: [{ type: 'image', source }] }];
  const response = await fetch(`${server.origin}/v1/messages`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'x-api-key': 'dummy', 'anthropic-version': '2023-06-01' },
    body: JSON.stringify({ model: 'claude-sonnet-4-5', max_tokens: 100, stream: true, messages }),
  });
  expect([response.status, /dimensions exceed/.test(await response.text())]).toEqual([status, status === 400]);
});
