// Writes the text of a saved workflow.
import { UserError } from '../../../protocol/errors.ts';
import { clip } from '../../../protocol/format.ts';
import type { SaveRequest } from '../../../protocol/save-workflow.ts';
import { parseScript } from '../script.ts';
import type { Delegated, SavedTask, Scripted, Stage } from './fan-out.ts';
import { CHAIN, MERGE_ALL, NOTE, REPORT, TASK, TASK_WITH_NOTE } from './helpers.ts';
import { findRepetition, ITEM } from './items.ts';
import { fieldsOf, indent, list, literal, object, Texts } from './source.ts';

export interface Draft {
  text: string;
  /** Arguments to run it with. */
  example: string;
  /** Where a run of it will differ from the chat's. */
  cautions: string[];
}

/** The expression for those of a stage's results whose tasks had a private checkout. */
function isolatedIn({ tasks }: Stage, results: string): string {
  const isolated = tasks.flatMap(({ options }, index) => (options.isolation ? index : []));
  if (isolated.length === tasks.length) return results;
  return `${results}.filter((_, index) => ${literal(isolated)}.includes(index))`;
}

/** Writes the stages in order, and keeps the labels and lists that they have used. */
class ScriptWriter {
  readonly texts: Texts;
  /** The lists that stages repeat a task over, by the name of their argument. */
  readonly lists = new Map<string, string[]>();
  readonly #labels = new Set<string>();

  constructor(values: SaveRequest['values']) {
    this.texts = new Texts(values);
  }

  stage(stage: Stage, number: number, title: string): string {
    const name = `stage${number}`;
    const lines = [`phase(${literal(title)});`, `const ${name} = await ${this.#work(stage, number)};`];
    if (number > 1) {
      lines.unshift(
        `// The chat's agent wrote these prompts after it had read the results above. \${report(stage${number - 1})} gives fresh ones.`,
      );
    }
    if (stage.tasks.some(({ isMerged }) => isMerged)) lines.push(`await mergeAll(${isolatedIn(stage, name)});`);
    return lines.join('\n');
  }

  /** The expression that runs a stage's tasks. */
  #work({ tasks, isChain }: Stage, number: number): string {
    const repetition = isChain ? undefined : findRepetition(tasks);
    if (repetition) {
      const { template, items } = repetition;
      const call = this.#call({ ...template, label: this.#itemLabel(items, number) });
      return `Promise.all(\n${indent([`${this.#listOf(items)}.map((item) => ${call})`])})`;
    }
    const calls = tasks.map((task) => this.#call({ ...task, label: this.#uniqueLabel(task.label) }, isChain));
    if (isChain) return `chain([\n${indent(calls.map((call) => `(previous) => ${call}`))}])`;
    return `Promise.all([\n${indent(calls)}])`;
  }

  #call({ label, prompt, options: { check, ...options } }: SavedTask, inChain = false): string {
    const fields = [...fieldsOf(options), ...(check ? [`check: ${this.texts.inline(check)}`] : [])];
    const parts = [this.texts.inline(label), this.texts.block(prompt, inChain)];
    return `task(${[...parts, ...(fields.length > 0 ? [object(fields).replaceAll('\n', '\n  ')] : [])].join(', ')})`;
  }

  /** `merge` finds an agent by its label. */
  #uniqueLabel(label: string): string {
    let unique = label;
    for (let count = 2; this.#labels.has(unique); count++) unique = `${label} ${count}`;
    this.#labels.add(unique);
    return unique;
  }

  #itemLabel(items: string[], stage: number): string {
    const isTaken = this.lists.size > 0 || items.some((item) => this.#labels.has(item));
    for (const item of items) this.#labels.add(item);
    return isTaken ? `${ITEM} (stage ${stage})` : ITEM;
  }

  /** Stages over the same items share one list. */
  #listOf(items: string[]): string {
    const known = [...this.lists].find(([, others]) => others.join('\n') === items.join('\n'))?.[0];
    const name = known ?? `items${this.lists.size > 0 ? this.lists.size + 1 : ''}`;
    this.lists.set(name, items);
    return name;
  }
}

/** The lines that read `args`. Plain text is the first named argument, or else the items. */
function readArgs({ lists, texts }: ScriptWriter, values: SaveRequest['values']): { code: string; example: string } {
  const [first] = values.keys();
  const items = lists.get('items');
  if (!first && !items) return { code: NOTE, example: '' };
  const areWords = items?.every((item) => !/[\s,]/.test(item));
  const split = areWords ? 'args.split(/[\\s,]+/).filter(Boolean)' : 'args.split(/\\s*\\n\\s*/)';
  const fromList = items ? 'Array.isArray(args) ? { items: args } : ' : '';
  const defaults = [...lists].map(
    ([name, each]) => `const ${name} = input.${name} ?? ${list(each.map((item) => texts.inline(item)))};`,
  );
  const code = [
    `// Plain text after the name is ${first ?? 'the items'}${items ? ', a JSON list is the items' : ''}, and a JSON object sets arguments by name.`,
    `const given = typeof args === 'string' ? { ${first ? `${first}: args` : `items: ${split}`} } : ${fromList}args;`,
    `const input = ${object([...fieldsOf(Object.fromEntries(values)), '...given'])};`,
    ...defaults,
  ].join('\n');
  const some = items?.slice(0, 2);
  const isPlain = first ? values.size === 1 && !items : areWords;
  const plain = first ? values.get(first) : some?.join(' ');
  return { code, example: (isPlain && plain) || JSON.stringify({ ...Object.fromEntries(values), items: some }) };
}

/** The first word of its tasks' names, where they agree on one. */
function titleOf({ tasks }: Stage, number: number): string {
  const [word, other] = new Set(tasks.map(({ label }) => /^\p{L}+(?= )/u.exec(label)?.[0]));
  return word && !other && tasks.every(({ label }) => label.startsWith(word)) ? word : `Stage ${number}`;
}

function cautionsAbout(stages: Stage[]): string[] {
  const tasks = stages.flatMap((stage) => stage.tasks);
  const lacking = tasks.flatMap(({ lacks }) => lacks ?? []);
  const cautions: string[] = [];
  if (tasks.some(({ options }) => options.model))
    cautions.push("Another provider's model is used only once you have trusted the folder with this file.");
  if (stages.length > 1)
    cautions.push(
      'The prompts after the first stage were written with its results in view. Edit them if they quote those.',
    );
  for (const what of new Set(lacking)) cautions.push(`A task had ${what}, which a workflow's agent does not get.`);
  return cautions;
}

/** A workflow that starts the same tasks in the same order, and answers with their results. */
export function draftScript({ request, stages }: Delegated, { name, values }: SaveRequest): Draft {
  const reserved = [...values.keys()].find((key) => /^items\d*$/.test(key));
  if (reserved) throw new UserError(`The argument ${reserved} is kept for the tasks' list. Choose another name.`);
  const writer = new ScriptWriter(values);
  const titles = stages.map((stage, index) => titleOf(stage, index + 1));
  const body = stages.map((stage, index) => writer.stage(stage, index + 1, titles[index] ?? ''));
  const { code, example } = readArgs(writer, values);
  const [key, value] = [...values].find(([key]) => !writer.texts.used.has(key)) ?? [];
  if (key) throw new UserError(`The argument ${key} would replace nothing: no task has the words "${value}".`);
  const names = [...values.keys(), ...writer.lists.keys()];
  const meta = {
    name,
    description: clip(request, 100),
    argumentHint: names.length > 1 ? `[{${names.map((each) => `"${each}"`).join(', ')}}]` : `[${names[0] ?? 'note'}]`,
    phases: [...new Set(titles)].map((title) => ({ title })),
  };
  const helpers = [
    code === NOTE ? TASK_WITH_NOTE : TASK,
    ...(stages.some(({ isChain }) => isChain) ? [CHAIN] : []),
    ...(stages.some(({ tasks }) => tasks.some(({ isMerged }) => isMerged)) ? [MERGE_ALL] : []),
    REPORT,
  ];
  const all = stages.length > 1 ? list(stages.map((_, index) => `...stage${index + 1}`)) : 'stage1';
  const parts = [`export const meta = ${literal(meta)};`, code, ...body, `return report(${all});`, ...helpers];
  return { text: `${parts.join('\n\n')}\n`, example, cautions: cautionsAbout(stages) };
}

/** The agent's own script, under the new name. */
export function adoptScript({ script, args }: Scripted, { name, values }: SaveRequest): Draft {
  if (values.size > 0) throw new UserError('The agent wrote this workflow with its own arguments. Give only a name.');
  const declared = parseScript(script).name;
  const text = script.replace(/(\bmeta\s*=\s*\{[\s\S]*?\bname['"]?\s*:\s*)(['"`]).*?\2/, (whole, start) =>
    declared ? start + literal(name) : whole,
  );
  return {
    text: `${text.trimEnd()}\n`,
    example: typeof args === 'string' ? args : (JSON.stringify(args) ?? ''),
    cautions: [],
  };
}
