import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { createContext, Fragment, memo, type ReactNode, use, useMemo } from 'react';
import { BARE_CITATION } from '../../src/protocol/modes.ts';
import { cx } from '../ui/cx.ts';
import { CodeBlock } from './CodeBlock.tsx';
import './markdown.css';

/** Longer text is shown as it is, since parsing it would hold up the page. */
const MAX_PARSED = 200_000;
/** A table cell that is longer keeps some width on a phone, where it would have one word a line. */
const PROSE_CELL = 50;
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const ALIGN = { left: 'text-left', center: 'text-center', right: 'text-right' };

/** The parser sees one entity at a time, never markup. */
const decode = (text: string): string =>
  text.replace(
    /&#?\w{1,32};/g,
    (entity) => new DOMParser().parseFromString(`<pre>${entity}`, 'text/html').body.textContent,
  );

function link(href: string, children: ReactNode): ReactNode {
  if (!SAFE_LINK.test(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** Keys by position, which is all the identity that a token has. */
function each<Item>(items: Item[] | undefined, show: (item: Item) => ReactNode): ReactNode {
  // biome-ignore lint/suspicious/noArrayIndexKey: streamed text grows only at its end
  return items?.map((item, index) => <Fragment key={index}>{show(item)}</Fragment>);
}

/** How the text beneath draws the number of a source that it cites. Without this, a number in brackets is only text. */
export const Citations = createContext<((number: number) => ReactNode) | undefined>(undefined);

function Cited({ numbers, children }: { numbers: string; children: ReactNode }) {
  const cite = use(Citations);
  if (!cite) return children;
  return <>[{each(numbers.split(/(\d+)/), (part) => (/\d/.test(part) ? cite(Number(part)) : part))}]</>;
}

function withCitations(text: string): ReactNode {
  const written = text.match(BARE_CITATION);
  if (!written) return text;
  return text.split(BARE_CITATION).map((part, index) =>
    index % 2 ? (
      // biome-ignore lint/suspicious/noArrayIndexKey: pieces of one text have nothing else to tell them apart
      <Cited key={index} numbers={part}>
        {written[(index - 1) / 2]}
      </Cited>
    ) : (
      part
    ),
  );
}

function table({ header, rows }: Tokens.Table): ReactNode {
  const cells = (Cell: 'th' | 'td', row: Tokens.TableCell[]) => (
    <tr>
      {each(row, (cell) => (
        <Cell className={cx(ALIGN[cell.align ?? 'left'], cell.text.length > PROSE_CELL && 'max-sm:min-w-52')}>
          {each(cell.tokens, render)}
        </Cell>
      ))}
    </tr>
  );
  return (
    <div className="overflow-x-auto">
      <table>
        <thead>{cells('th', header)}</thead>
        <tbody>{each(rows, (row) => cells('td', row))}</tbody>
      </table>
    </div>
  );
}

/** Tokens become React elements, so nothing that a model writes is ever HTML. */
function render(anyToken: Token): ReactNode {
  const token = anyToken as MarkedToken;
  const inner = 'tokens' in token ? each(token.tokens, render) : undefined;
  switch (token.type) {
    case 'space':
    case 'def':
      return null;
    case 'paragraph':
      return <p>{inner}</p>;
    case 'heading': {
      const Heading = token.depth <= 2 ? 'h2' : 'h3';
      return <Heading>{inner}</Heading>;
    }
    case 'blockquote':
    case 'strong':
    case 'em':
    case 'del':
      return <token.type>{inner}</token.type>;
    case 'br':
    case 'hr':
      return <token.type />;
    case 'list': {
      const items = each(token.items, render);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case 'list_item':
      return <li>{inner}</li>;
    case 'checkbox':
      return <input type="checkbox" disabled checked={token.checked} aria-label={token.checked ? 'Done' : 'To do'} />;
    case 'table':
      return table(token);
    case 'code':
      return <CodeBlock code={token.text} language={token.lang} closed={/(```|~~~)\s*$/.test(token.raw.slice(-20))} />;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'link': {
      const number = /^\[?\^?(\d{1,3})\]?$/.exec(token.text)?.[1];
      return number ? <Cited numbers={number}>{link(token.href, inner)}</Cited> : link(token.href, inner);
    }
    case 'image':
      // Fetching an image would tell its host whatever the model put in the address.
      return link(token.href, `Image: ${token.text || token.href}`);
    case 'html':
      return token.block ? <p className="whitespace-pre-wrap">{token.raw.trim()}</p> : token.raw;
    case 'escape':
      return token.text;
    default:
      return inner ?? withCitations(decode(token.raw));
  }
}

/** A finished block is rendered once, however long the text after it streams. */
const Block = memo(
  ({ token }: { token: Token; links: number }) => render(token),
  (before, after) => before.token.raw === after.token.raw && before.links === after.links,
);

function parse(text: string): ReactNode {
  const plain = <p className="whitespace-pre-wrap">{text}</p>;
  if (text.length > MAX_PARSED) return plain;
  try {
    const tokens = new Lexer({ gfm: true, breaks: true }).lex(text);
    return each(tokens, (token) => <Block token={token} links={Object.keys(tokens.links).length} />);
  } catch {
    // Thousands of nested quotes overflow the lexer's stack.
    return plain;
  }
}

export function Markdown({ text }: { text: string }) {
  return <div className="markdown">{useMemo(() => parse(text), [text])}</div>;
}
