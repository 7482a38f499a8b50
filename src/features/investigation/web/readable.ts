import { convert, type SelectorDefinition } from 'html-to-text';

const SKIPPED = ['nav', 'footer', 'img', 'svg', 'noscript', 'template', 'button', 'select', 'title', '[hidden]'];
const HEADINGS = ['h1', 'h2', 'h3', 'h4', 'h5', 'h6'];

/** A page's title and main text, with links made absolute. */
export function readable(html: string, page: URL): string {
  const pathRewrite = (href: string): string =>
    href.startsWith('#') || !URL.canParse(href, page.href) ? '' : new URL(href, page).href;
  const selectors: SelectorDefinition[] = [
    ...SKIPPED.map((selector) => ({ selector, format: 'skip' })),
    ...HEADINGS.map((selector) => ({ selector, options: { uppercase: false } })),
    { selector: 'a', options: { pathRewrite, hideLinkHrefIfSameAsText: true } },
    { selector: 'tr', format: 'block', options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
    ...['td', 'th'].map((selector) => ({ selector, format: 'inlineSurround', options: { prefix: '', suffix: ' | ' } })),
  ];
  const main = /<main[\s>]/i.test(html) ? 'main' : 'body';
  const text = convert(html, {
    wordwrap: false,
    selectors,
    baseElements: { selectors: [main] },
    limits: { maxDepth: 200 },
  });
  const title = plainText(/<title[^<>]*>([^<]*)/i.exec(html)?.[1] ?? '');
  return [title, text.trim()].filter(Boolean).join('\n\n');
}

export const plainText = (html: string): string => convert(html, { wordwrap: false }).trim();
