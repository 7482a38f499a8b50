import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');
const pagesIn = (folder) => readdirSync(folder).flatMap((name) => (name.endsWith('.md') ? join(folder, name) : []));
const DOCS = ['docs', 'docs/reference'].flatMap((folder) => pagesIn(join(ROOT, folder)));

function tokensOf(page, type) {
  const found = [];
  marked.walkTokens(
    marked.lexer(readFileSync(page, 'utf8')),
    (token) => void (token.type === type && found.push(token)),
  );
  return found;
}

/** As GitHub names a heading. */
const anchorOf = ({ text }) =>
  text
    .toLowerCase()
    .replace(/[^\w\- ]/g, '')
    .replaceAll(' ', '-');

const linksOf = (page) =>
  [...tokensOf(page, 'link'), ...tokensOf(page, 'image')]
    .filter(({ href }) => !/^\w+:/.test(href))
    .map(({ href }) => {
      const [path, anchor] = href.split('#');
      return { href, target: path ? join(dirname(page), path) : page, anchor };
    });

test('each link in the docs leads to a file and a heading that exist', () => {
  const isBroken = ({ target, anchor }) =>
    !existsSync(target) || (anchor && !tokensOf(target, 'heading').map(anchorOf).includes(anchor));
  const broken = [...pagesIn(ROOT), ...DOCS].flatMap((page) =>
    linksOf(page).flatMap((link) => (isBroken(link) ? `${relative(ROOT, page)}: ${link.href}` : [])),
  );
  expect(broken).toEqual([]);
});

test('the README leads to every page', () => {
  const linked = linksOf(join(ROOT, 'README.md')).map(({ target }) => target);
  expect(DOCS.filter((page) => !linked.includes(page))).toEqual([]);
});
