import type { Definition } from '../protocol/definition.ts';
import { ENGINE_NAMES } from '../protocol/engines.ts';
import { EFFORTS } from '../protocol/model.ts';
import { type Field, isNo, type Report, type Value, wordOf } from './fields.ts';
import type { Format } from './formats.ts';

const LEVELS = [...EFFORTS, 'inherit'] as const;
/** Cursor writes `id[effort=high]`, and Copilot `Name (copilot)`. */
const SUFFIX = /\s?(\[[^[\]]*\]|\([^()]*\))$/;

function levelOf(value: Value | undefined): Definition['thinking'] {
  return wordOf(value) === 'none' || isNo(value) ? 'off' : LEVELS.find((level) => level === wordOf(value));
}

function spellings(value: Value | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(spellings);
  return typeof value === 'string' ? value.split(/[|\n]|,(?![^[]{0,200}\])/).flatMap((part) => part.trim() || []) : [];
}

/** Parts a model from the thinking level that its spelling may carry. */
function split(spelling: string, format: Format): { model: string; thinking: Definition['thinking'] } {
  const tag = format.tool === 'pi' ? levelOf(/:([a-z]+)$/.exec(spelling)?.[1]) : undefined;
  const model = spelling.replace(tag ? /:[a-z]+$/ : SUFFIX, '');
  return {
    model: /^(inherit|default|auto)$/i.test(model) ? 'inherit' : model,
    thinking: tag ?? levelOf(/[[,]\s*effort=(\w+)/.exec(spelling)?.[1]),
  };
}

type ModelChoice = Pick<Definition, 'model' | 'fallbackModels' | 'thinking' | 'modelCalls' | 'pool'>;

export function readModel(fields: Field[], format: Format, report: Report): ModelChoice {
  const last = (meaning: Field['meaning']): Field | undefined =>
    fields.findLast((field) => field.meaning === meaning && field.value !== '');
  const choice: ModelChoice = {};

  const written = [...spellings(last('model')?.value), ...spellings(last('fallbackModels')?.value)];
  const [first, ...fallbacks] = written.map((spelling) => split(spelling, format)).filter(({ model }) => model);
  if (first) choice.model = first.model;
  if (fallbacks.length) choice.fallbackModels = fallbacks.map(({ model }) => model);

  const engine = last('engine');
  const engineName = ENGINE_NAMES.find((name) => name === wordOf(engine?.value));
  if (engineName) choice.model = `${engineName}/${!first || first.model === 'inherit' ? 'default' : first.model}`;
  else if (engine && wordOf(engine.value) !== 'built-in') {
    report(engine.line, `"${engine.key}" must be one of built-in, ${ENGINE_NAMES.join(', ')}. It is ignored.`);
  }

  const thinking = last('thinking');
  if (thinking && !levelOf(thinking.value)) {
    report(thinking.line, `"${thinking.key}" must be one of ${LEVELS.join(', ')}. It is ignored.`);
  }
  const level = levelOf(thinking?.value) ?? first?.thinking ?? levelOf(last('variant')?.value);
  if (level) choice.thinking = level;

  const calls = last('modelCalls');
  if (calls && /^[1-9]\d{0,8}$/.test(wordOf(calls.value))) choice.modelCalls = Number(calls.value);
  else if (calls) report(calls.line, `"${calls.key}" must be a whole number, 1 or more. It is ignored.`);

  const pool = last('pool');
  if (typeof pool?.value === 'string') choice.pool = pool.value.trim();
  else if (pool) report(pool.line, `"${pool.key}" must be one name. It is ignored.`);
  return choice;
}
