import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Draft } from '../../src/models/draft.ts';
import { Fault } from '../../src/models/faults.ts';
import { splitter } from '../../src/models/framing.ts';
import { usageOf } from '../../src/models/usage.ts';
import { loadWire } from '../../src/models/wires/index.ts';
import { anthropic } from '../support/wires/anthropic.mjs';
import { chat } from '../support/wires/chat.mjs';
import { gemini } from '../support/wires/gemini.mjs';
import { ollama } from '../support/wires/ollama.mjs';
import { partsOf } from '../support/wires/parts.mjs';
import { responses } from '../support/wires/responses.mjs';
import { callsOf } from './harness.ts';

const RUNS = { seed: 1, numRuns: 200 };
const words = fc.string({
  unit: fc.oneof(fc.constantFrom(...'{}"\\\n\r :'), fc.string({ unit: 'grapheme', maxLength: 2 })),
});
const replies = fc.record({
  thinking: words,
  text: words,
  toolCalls: fc.array(
    fc.record({ name: fc.constantFrom('read', 'grep'), input: fc.dictionary(words, words, { maxKeys: 2 }) }),
    { maxLength: 3 },
  ),
});

describe.each([anthropic, chat, responses, gemini, ollama])('the $name reader', async (server) => {
  const wire = await loadWire(server.name);

  function streamOf(reply) {
    const options = { ...reply, sign: () => 'signature' };
    const entry = { id: 1, model: 'm', usage: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 } };
    const frames = server.stream(partsOf(options, 1), entry, { stream_options: { include_usage: true } }, options);
    return frames.map(({ data }) => data).join('');
  }

  function read(chunks) {
    const blocks = [];
    const draft = new Draft({ delta() {}, block: (block) => blocks.push(block) }, []);
    const feed = splitter(wire.framing, wire.reader(draft));
    try {
      for (const chunk of chunks) {
        feed(chunk);
        draft.flush();
      }
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
    }
    draft.close();
    return { draft, blocks, inputs: callsOf(blocks).map(({ input }) => input) };
  }

  const inputsOf = ({ toolCalls }) => toolCalls.map(({ input }) => JSON.stringify(input));

  test('reads the same reply however the stream is cut into packets', () => {
    const property = fc.property(replies, fc.integer({ min: 1, max: 300 }), (reply, size) => {
      const { draft, blocks, inputs } = read(streamOf(reply).match(new RegExp(`.{1,${size}}`, 'gsu')));
      const textOf = (kind) => blocks.map((block) => (block.kind === kind ? block.text : '')).join('');
      expect([draft.finish, textOf('thought'), textOf('text'), inputs]).toEqual([
        'stop',
        reply.thinking,
        reply.text,
        inputsOf(reply),
      ]);
    });
    fc.assert(property, RUNS);
  });

  test('takes only whole calls from a stream that breaks off, and finishes only with all of them', () => {
    const property = fc.property(replies, fc.nat(1000), (reply, thousandths) => {
      const stream = streamOf(reply);
      const { draft, inputs } = read([stream.slice(0, (stream.length * thousandths) / 1000)]);
      expect(inputs).toEqual(inputsOf(reply).slice(0, draft.finish ? undefined : inputs.length));
    });
    fc.assert(property, RUNS);
  });

  test('gives well-formed blocks and counts, or a fault, when a value has the wrong type', () => {
    const junk = fc.constantFrom('null', '-7', '"x"', '[]', '[null]', '{}', 'true');
    const property = fc.property(replies, fc.nat(), junk, (reply, pick, value) => {
      const stream = streamOf(reply);
      const values = [...stream.matchAll(/(?<=":)("(\\.|[^"\\])*"|\d+|null)/g)];
      const { index, 0: old } = values[pick % values.length];
      const { draft, blocks } = read([stream.slice(0, index) + value + stream.slice(index + old.length)]);
      for (const { kind, callId, tool, input, text } of blocks)
        for (const field of kind === 'call' ? [callId, tool, input] : [text]) expect(field).toBeTypeOf('string');
      const { costUsd, ...counts } = usageOf(draft, 100, { model: { contextWindow: 1000 } }, undefined);
      expect(Object.values(counts).every((count) => Number.isInteger(count) && count >= 0)).toBe(true);
    });
    fc.assert(property, { ...RUNS, numRuns: 600 });
  });
});
