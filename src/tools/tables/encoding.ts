import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { detect, EncodingDetector } from 'chardetng-wasm/dist/chardetng_wasm.js';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';

/** How a word of another script comes out in a Latin code page. */
const ONLY_ACCENTS = /^(?=.*[À-ž])\P{ASCII}{2,}$/u;
const OTHER_SCRIPT = /[^\P{L}\p{Script=Latin}µ]/u;
/** So few letters of another script fit several code pages. */
const FEW_LETTERS = 4;
/** Two readings may differ in so many letters by chance, as those of "£5" and "naïve" do. */
const CHANCE_LETTERS = 2;

/** Excel saves in the code page of its user's region, so the detector is told the region. */
function guessEncoding(sample: Buffer): string {
  const { region } = new Intl.Locale(Intl.DateTimeFormat().resolvedOptions().locale).maximize();
  const detector = EncodingDetector.new();
  detector.feed(sample, false);
  const encoding = detector.guess(region?.toLowerCase(), true);
  detector.free();
  return encoding;
}

const readAs = (encoding: string, sample: Buffer): string => new TextDecoder(encoding).decode(sample, { stream: true });

/** The letters that would read otherwise, were the file from a spreadsheet of any region. */
function disputedIn(letters: string[], sample: Buffer): string[] {
  const anywhere = detect(sample);
  const reading = new Set(readAs(anywhere, sample));
  return anywhere.startsWith('windows') ? letters.filter((letter) => !reading.has(letter)) : [];
}

/** A file does not state its code page, and a wrong guess garbles it without an error. So this refuses an unclear one. */
function checkGuess(name: string, sample: Buffer, encoding: string): void {
  const words = readAs(encoding, sample)
    .split(/[^\w\P{ASCII}]+/u)
    .filter((word) => /\P{ASCII}/u.test(word));
  const letters = [...new Set(words.join('').match(/\P{ASCII}/gu))];
  const disputed = disputedIn(letters, sample);
  const isUnclear =
    words.every((word) => ONLY_ACCENTS.test(word)) ||
    (letters.length <= FEW_LETTERS && OTHER_SCRIPT.test(letters.join(''))) ||
    disputed.length > CHANCE_LETTERS;
  if (!isUnclear) return;
  const example = words.find((word) => disputed.some((letter) => word.includes(letter))) ?? words[0] ?? '';
  throw new UserError(
    `The encoding of ${name} is unclear: as ${encoding}, it has "${clip(example, 40)}". Save it from your spreadsheet as "CSV UTF-8".`,
  );
}

/** A strict decoder for a file, from a sample that begins with its first chunk outside ASCII. */
export function decoderFor(name: string, sample: Buffer) {
  const marked = getBOMEncoding(sample);
  const decoder = new TextDecoder(marked ?? guessEncoding(sample), { fatal: true });
  const isCodePage = !decoder.encoding.startsWith('utf') && !sample.includes(0);
  if (isCodePage) checkGuess(name, sample, decoder.encoding);
  return { decoder, hasBom: marked !== null };
}
