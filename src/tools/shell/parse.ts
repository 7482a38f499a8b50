import { basename } from 'node:path';
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from 'unbash';
import { literalText } from '../rules.ts';

interface Analysis {
  /** Each simple command and each redirect, as written. An allow rule must cover them all. */
  parts: string[];
  /** One narrow pattern for each part. */
  patterns: string[];
  /** All that may run, without quotes, folders, variables and wrappers, for deny rules. */
  aliases: string[];
  /** Whether it starts something with `&`. */
  detaches: boolean;
}

/** Syntax that runs nothing but the commands in it. Arithmetic, loop variables and functions can do more. */
const PLAIN = new Set(
  `Script Statement CompoundList Pipeline AndOr Subshell BraceGroup If Elif While Redirected Negation Time Command Word
  Assignment Literal Glob SingleQuoted DoubleQuoted AnsiCQuoted SimpleExpansion BraceExpansion CommandExpansion
  ProcessSubstitution Redirect FileDescriptor HereString HereDoc HereDocDelimiter HereDocBody`.split(/\s+/),
);
const WRAPPERS =
  /^(sudo|doas|env|command|builtin|exec|nice|ionice|nohup|setsid|stdbuf|time|timeout|xargs|find|watch|flock|npx|busybox)$/;
const SHELLS = /^((ba|da|z|k)?sh|su|trap|watch|env)$/;
const HAS_SUBCOMMANDS = /^(git|npm|pnpm|yarn|bun|cargo|go|make|mvn|gradle|dotnet|pip3?|uv|poetry|bundle|npx)$/;
const RUNS_ANOTHER = /^(run|exec|x|dlx|config|submodule|tool)$/;
const ANY_ARGUMENTS = /^(ls|cat|head|tail|wc|grep|echo|pwd|mkdir|touch|pytest|tsc|vitest|jest|eslint)$/;
const MAX_DEPTH = 4;
const MAX_WRAPPED = 24;

const isPlain = (node: SyntaxNode): boolean =>
  node.type === 'ParameterExpansion'
    ? !node.operation && !node.index && !node.prefix
    : PLAIN.has(node.type) && !(node.type === 'Script' && node.errors?.length);

function isHarmless({ operator, target }: Redirect): boolean {
  const to = target?.text ?? '';
  return /^\/dev\/(null|stdout|stderr)$/.test(to) || (operator.endsWith('&') && /^(\d+|-)$/.test(to));
}

/** A wildcard only after words that already say what will run; otherwise the exact command. */
function patternFor(words: string[]): string {
  const [name = '', verb = ''] = words;
  const fixed = ANY_ARGUMENTS.test(name) ? 1 : HAS_SUBCOMMANDS.test(name) ? (RUNS_ANOTHER.test(verb) ? 3 : 2) : 0;
  const head = words.slice(0, fixed);
  const named = fixed > 0 && head.length === fixed && head.every((word) => /^\w[\w:.-]*$/.test(word));
  return named ? `${head.join(' ')} *` : literalText(words.join(' '));
}

function withoutGitOptions(args: string[]): string[] {
  const [first = ''] = args;
  if (!first.startsWith('-')) return args;
  return withoutGitOptions(args.slice(/^(-[Cc]|--git-dir|--work-tree|--namespace)$/.test(first) ? 2 : 1));
}

function spellings(words: string[], depth: number): string[] {
  const starts = WRAPPERS.test(basename(words[0] ?? '')) ? Math.min(words.length, MAX_WRAPPED) : 1;
  return words.slice(0, starts).flatMap((word, start) => {
    const name = basename(word);
    const args = words.slice(start + 1);
    const scripts = name === 'eval' ? [args.join(' ')] : SHELLS.test(name) ? args.slice(0, MAX_WRAPPED) : [];
    return [
      [name, ...args].join(' '),
      ...(name === 'git' ? [[name, ...withoutGitOptions(args)].join(' ')] : []),
      ...(depth < MAX_DEPTH ? scripts.flatMap((script) => analyse(script, depth + 1).aliases) : []),
    ];
  });
}

export function analyse(source: string, depth = 0): Analysis {
  const parts = new Map<string, string>();
  const aliases = new Set<string>();
  let plain = true;
  let detaches = false;
  const addExact = (part: string) => parts.set(part, literalText(part));

  function addCommand({ prefix, name, args }: Command): void {
    const words = name ? [name, ...args] : [];
    const written = [...prefix.filter((each) => each.type === 'Assignment'), ...words].map(({ text }) => text);
    if (written.length > 0) parts.set(written.join(' '), patternFor(written));
    const values = words.map((word) => (word.type === 'Word' ? word.value : word.text));
    for (const alias of spellings(values, depth)) aliases.add(alias);
  }

  function visit(node: SyntaxNode): void {
    plain &&= isPlain(node);
    if (node.type === 'Statement' && node.background) detaches = true;
    if (node.type === 'Command') addCommand(node);
    if (node.type === 'Redirect' && !isHarmless(node)) addExact(`${node.operator} ${node.target?.text}`);
    if (node.type === 'HereString') addExact(`<<< ${node.target?.text}`);
    if (node.type === 'HereDoc') addExact(`<< ${JSON.stringify(node.body.text)}`);
    if ((node.type === 'CommandExpansion' || node.type === 'ProcessSubstitution') && !node.script) plain = false;
    forEachChild(node, visit);
  }

  visit(parse(source));
  for (const part of parts.keys()) aliases.add(part);
  if (!plain || parts.size === 0) {
    // What cannot be taken apart is judged whole, as the `eval` that it amounts to.
    parts.clear();
    addExact(`eval ${JSON.stringify(source)}`);
    for (const piece of source.split(/[\n;&|()`]+/)) aliases.add(piece.trim());
  }
  return { parts: [...parts.keys()], patterns: [...parts.values()], aliases: [...aliases], detaches };
}
