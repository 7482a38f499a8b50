import { randomBytes } from 'node:crypto';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { withoutImages } from '../../src/models/images.ts';
import { fitImage } from '../../src/tools/media/image.ts';
import { picture } from '../support/pictures.mjs';

const noise = () => sharp(randomBytes(1500 * 1500 * 3), { raw: { width: 1500, height: 1500, channels: 3 } });

test.each([
  ['a large screenshot', () => picture(4000, 3000).png(), ['image/png 2000x1500']],
  ['a photograph on its side', () => picture(40, 20).withMetadata({ orientation: 6 }).jpeg(), ['image/jpeg 20x40']],
  ['a GIF', () => picture(30, 20).gif(), ['image/png 30x20']],
  ['a WebP', () => picture(30, 20).webp(), ['image/png 30x20']],
  ['one that does not compress', () => noise().png({ compressionLevel: 0 }), ['image/jpeg 1500x1500']],
  ['a whole page', () => picture(1000, 3000).png(), ['image/png 1000x2000', 'image/png 1000x1040']],
])('%s is fitted to what every provider takes', async (_, make, wanted) => {
  const { media } = await fitImage('a', await make().toBuffer());
  const found = await Promise.all(media.map(({ content }) => sharp(content).metadata()));
  expect(found.map(({ format, width, height }) => `image/${format} ${width}x${height}`)).toEqual(wanted);
  expect(media.map(({ mediaType, width, height }) => `${mediaType} ${width}x${height}`)).toEqual(wanted);
  expect(found.some(({ exif, size }) => exif || size > 1 << 20)).toBe(false);
});

test('an image that fits stays as it is, and one that was cut short is refused', async () => {
  const whole = await picture(900, 900).png().toBuffer();
  expect((await fitImage('a.png', whole)).media[0].content).toBe(whole);
  await expect(fitImage('a.png', whole.subarray(0, whole.length / 2))).rejects.toThrow('a.png is a damaged image');
  await expect(fitImage('a.png', Buffer.from('<svg/>'))).rejects.toThrow('is not a PNG');
});

test("a model that cannot see gets a note for a result's image", () => {
  const { results } = withoutImages({ role: 'tool', results: [{ parts: [{ kind: 'image' }] }] });
  expect(results[0].parts).toEqual([{ kind: 'text', text: expect.stringContaining('cannot see') }]);
});
