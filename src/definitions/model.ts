import type { Definition } from '../protocol/definition.ts';
import { ENGINE_NAMES } from '../protocol/engines.ts';
import { EFFORTS } from '../protocol/model.ts';
import { type Field, isNo, keyword, type Report, type Value } from './fields.ts';
import type { Format } from './formats.ts';

const LEVELS = [...EFFORTS, 'inherit'] as const;
/** Cursor writes `id[effort=high]`, Copilot `Name (copilot)`, and OpenCode `id#high`. */
const SUFFIX = /\s?(\[[^[\]]*\]|\([^()]*\)|#[\w-]*)$/;

function parseThinking(value: Value | undefined): Definition['thinking'] {
  return keyword(value) === 'none' || isNo(value) ? 'off' : LEVELS.find((level) => level === keyword(value));
}

function modelNames(value: Value | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(modelNames);
  if (typeof value === 'string') return value.split(/[|\n]|,(?![^[]{0,200}\])/).flatMap((part) => part.trim() || []);
  // OpenCode's long form.
  const { providerID, model, variant } = Object.fromEntries(value?.entries ?? []);
  if (typeof providerID !== 'string' || typeof model !== 'string') return [];
  return [`${providerID}/${model}#${keyword(variant)}`];
}

/** Parts a model from the thinking level that its spelling may carry. */
function splitThinking(spelling: string, format: Format): { model: string; thinking: Definition['thinking'] } {
  const tag = format.tool === 'pi' ? parseThinking(/:([a-z]+)$/.exec(spelling)?.[1]) : undefined;
  const model = spelling.replace(tag ? /:[a-z]+$/ : SUFFIX, '');
  return {
    model: /^(inherit|default|auto)$/i.test(model) ? 'inherit' : model,
    thinking: tag ?? parseThinking(/(?:[[,]\s*effort=|#)(\w+)/.exec(spelling)?.[1]),
  };
}

type ModelChoice = Pick<Definition, 'model' | 'fallbackModels' | 'thinking' | 'modelCalls' | 'pool'>;

export function readModel(fields: Field[], format: Format, report: Report): ModelChoice {
  const last = (meaning: Field['meaning']): Field | undefined =>
    fields.findLast((field) => field.meaning === meaning && field.value !== '');
  const choice: ModelChoice = {};

  const written = [...modelNames(last('model')?.value), ...modelNames(last('fallbackModels')?.value)];
  const [first, ...fallbacks] = written.map((spelling) => splitThinking(spelling, format)).filter(({ model }) => model);
  if (first) choice.model = first.model;
  if (fallbacks.length) choice.fallbackModels = fallbacks.map(({ model }) => model);

  const engine = last('engine');
  const engineName = ENGINE_NAMES.find((name) => name === keyword(engine?.value));
  if (engineName) choice.model = `${engineName}/${!first || first.model === 'inherit' ? 'default' : first.model}`;
  else if (engine && keyword(engine.value) !== 'built-in') {
    report(engine.line, `"${engine.key}" must be one of built-in, ${ENGINE_NAMES.join(', ')}. It is ignored.`);
  }

  const thinking = last('thinking');
  if (thinking && !parseThinking(thinking.value)) {
    report(thinking.line, `"${thinking.key}" must be one of ${LEVELS.join(', ')}. It is ignored.`);
  }
  const level = parseThinking(thinking?.value) ?? first?.thinking ?? parseThinking(last('variant')?.value);
  if (level) choice.thinking = level;

  const calls = last('modelCalls');
  if (calls && /^[1-9]\d{0,8}$/.test(keyword(calls.value))) choice.modelCalls = Number(calls.value);
  else if (calls) report(calls.line, `"${calls.key}" must be a whole number, 1 or more. It is ignored.`);

  const pool = last('pool');
  if (typeof pool?.value === 'string') choice.pool = pool.value.trim();
  else if (pool) report(pool.line, `"${pool.key}" must be one name. It is ignored.`);
  return choice;
}
