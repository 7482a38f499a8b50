import sharp from 'sharp';
import { expect, test } from 'vitest';
import { call, setUp } from '../support/coppice.ts';
import { pdf, picture } from '../support/pictures.mjs';

const imagesIn = ({ raw }) =>
  [...String(raw).matchAll(/"data":"([^"]+)"/g)].map(([, data]) => sharp(Buffer.from(data, 'base64')));
const sizesIn = (request) =>
  Promise.all(imagesIn(request).map((image) => image.metadata().then(({ width, height }) => `${width}x${height}`)));

test('--attach, a pipe and @path reach the model, and a denied file does not', async () => {
  const files = {
    'big.png': await picture(9000, 4500).png().toBuffer(),
    'Shot\u202f1.png': await picture(30, 20).png().toBuffer(),
    'spec.pdf': pdf('The fee is 35 euros', { text: 'A chart', box: true }),
    'notes.txt': 'one\ntwo\nthree\n',
    'private.txt': 'not for models',
  };
  const coppice = await setUp({ files, script: 'Seen.' });
  const prompt = 'See @"Shot 1.png", @notes.txt:2-2 and @private.txt. Ask @nobody.';
  const flags = ['--attach', 'big.png', '--attach', 'spec.pdf', '--set', 'deny=read(private.txt)'];
  const stdin = await picture(50, 40).jpeg().toBuffer();
  const exit = await coppice.start(['run', '--model', coppice.model, ...flags, prompt, '-'], { stdin }).exited;
  const [first] = coppice.requests;
  expect(await sizesIn(first), exit.stderr).toEqual(['2000x1000', '1400x1050', '50x40', '30x20']);
  expect(String(first.raw)).toMatch(/9000x4500, shown at 2000x1000.*The fee is 35 euros.*2\\ttwo/);
  expect(String(first.raw)).not.toMatch(/not for models|3\\tthree/);
  expect(exit.stderr).toContain('private.txt was not attached');

  await coppice.cli('run', '--resume', '--attach', 'notes.txt', '--', 'More.');
  expect(await sizesIn(coppice.requests[1])).toHaveLength(4);
  expect(String(coppice.requests[1].raw)).toContain('one\\ntwo\\nthree');
  expect((await coppice.cli('run', '--attach', 'none.png', 'Hi')).stderr).toContain('Cannot attach none.png: no such');
});

test('read pages through a PDF, and pictures no page that holds a secret', async () => {
  const files = {
    'a.pdf': pdf('Plain words', { text: 'A chart', box: true }, { text: 'Key dummy-key-for-tests', box: true }),
    'bad.pdf': '%PDF-1.4 and no more',
  };
  const reads = [{ path: 'a.pdf' }, { path: 'a.pdf', limit: 1 }, { path: 'bad.pdf' }];
  const coppice = await setUp({ files, agents: { ROOT: [...reads.map((input) => call('read', input)), 'Done.'] } });
  await coppice.run('ROOT').exited;
  const [, whole, single, bad] = coppice.requests;
  expect(String(whole.raw)).toMatch(/Page 1 of 3]\\nPlain words.*Page 2 of 3, with its picture.*holds a secret/);
  expect(String(whole.raw)).not.toContain('dummy-key-for-tests');
  const [chart, ...others] = imagesIn(whole);
  const inBox = await chart.extract({ left: 500, top: 700, width: 1, height: 1 }).raw().toBuffer();
  expect([[...inBox], others]).toEqual([[255, 0, 0], []]);
  expect(imagesIn(single)).toHaveLength(2);
  expect(String(single.raw)).toContain('read a.pdf with offset 2');
  expect(String(bad.raw)).toContain('bad.pdf is a damaged PDF');
});

test('the user is told of an attachment that was left out, as the model is', async () => {
  const coppice = await setUp({ files: { 'bad.pdf': '%PDF-1.4 and no more' }, script: 'Done.' });
  const { stderr } = await coppice.cli('run', '--model', coppice.model, '--attach', 'bad.pdf', '--', 'Look');
  expect(stderr).toMatch(/An attachment was left out: .*bad\.pdf is a damaged PDF/);
  expect(String(coppice.requests[0].raw)).toContain('bad.pdf is a damaged PDF');
});
