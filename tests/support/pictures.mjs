import sharp from 'sharp';

export const picture = (width, height, background = 'teal') =>
  sharp({ create: { width, height, channels: 3, background } });

/** A page is its text, or `{ text, box }` for one with a red drawing too. Readers rebuild the missing index. */
export function pdf(...pages) {
  const objects = pages.flatMap((page, n) => {
    const { text = page, box } = page;
    const drawing = box ? `1 0 0 rg ${'50 50 200 100 re f '.repeat(8)}` : '';
    const stream = `BT /F 14 Tf 20 250 Td (${text}) Tj ET ${drawing}`;
    const font = '/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>';
    return [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 300]${font}/Contents ${4 + n * 2} 0 R>>`,
      `<</Length ${stream.length}>>\nstream\n${stream}\nendstream`,
    ];
  });
  const kids = pages.map((_, n) => `${3 + n * 2} 0 R`).join(' ');
  const all = ['<</Type/Catalog/Pages 2 0 R>>', `<</Type/Pages/Kids[${kids}]/Count ${pages.length}>>`, ...objects];
  const body = all.map((object, n) => `${n + 1} 0 obj\n${object}\nendobj\n`).join('');
  return Buffer.from(`%PDF-1.4\n${body}trailer\n<</Root 1 0 R>>\n%%EOF\n`);
}
