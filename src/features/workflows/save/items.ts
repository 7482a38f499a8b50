// Finds the list in tasks that are one task for each of several items.
import { escapeRegExp } from '../../../protocol/format.ts';
import type { SavedTask } from './fan-out.ts';

/** Stands for the item in a template. No prompt that a user can read has it. */
export const ITEM = '\0';
const ITEM_CHARS = 80;
/** Paths stay whole. */
const BETWEEN_WORDS = /([\s,;:!?()"'`]+|\.(?=\s|$))/;

export interface Repetition {
  items: string[];
  template: SavedTask;
}

/** Wherever the text has it as whole words. */
export function wholeWords(value: string): string {
  return `(?<![\\p{L}\\p{N}_])${escapeRegExp(value)}(?![\\p{L}\\p{N}_])`;
}

function sharedLength([first = [], ...others]: string[][]): number {
  const index = first.findIndex((word, at) => others.some((words) => words[at] !== word));
  return index < 0 ? first.length : index;
}

/** `toTemplate` gives a task's prompt without its item. */
function repetitionOf(
  tasks: SavedTask[],
  items: string[],
  toTemplate: (prompt: string, pattern: RegExp) => string,
): Repetition | undefined {
  const isItem = (item: string): boolean => item.trim() !== '' && item.length <= ITEM_CHARS && !item.includes('\n');
  if (!items.every(isItem) || new Set(items).size < items.length) return undefined;
  const templates = tasks.map(({ prompt, options, lacks }, index): SavedTask => {
    const pattern = new RegExp(wholeWords(items[index] ?? ''), 'gu');
    const check = options.check?.replace(pattern, ITEM);
    return { label: ITEM, prompt: toTemplate(prompt, pattern), options: { ...options, check }, lacks };
  });
  const [template] = templates;
  const isSame = new Set(templates.map((each) => JSON.stringify(each))).size === 1;
  if (!template || !isSame) return undefined;
  return { items, template: { ...template, isMerged: tasks.some(({ isMerged }) => isMerged) } };
}

/** With each item put back, the template gives exactly that task's prompt and options. */
export function findRepetition(tasks: SavedTask[]): Repetition | undefined {
  if (tasks.length < 2 || tasks.some(({ prompt }) => prompt.includes(ITEM))) return undefined;
  const prompts = tasks.map(({ prompt }) => prompt.split(BETWEEN_WORDS).filter(Boolean));
  const start = sharedLength(prompts);
  const rests = prompts.map((words) => words.slice(start));
  const end = sharedLength(rests.map((words) => words.toReversed()));
  const [first = []] = prompts;
  const head = first.slice(0, start).join('');
  const tail = first.slice(first.length - end).join('');
  const firstWords = rests.map(([word = '']) => word);
  const middles = rests.map((words) => words.slice(0, words.length - end).join(''));
  const sharesMost = head.length + tail.length >= Math.min(...middles.map(({ length }) => length));
  return (
    // One word that may come up several times, such as a path, or else one phrase.
    repetitionOf(tasks, firstWords, (prompt, pattern) => prompt.replace(pattern, ITEM)) ??
    (sharesMost ? repetitionOf(tasks, middles, () => head + ITEM + tail) : undefined)
  );
}
