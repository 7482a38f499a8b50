import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ProviderError } from '../../src/models/errors.ts';
import { LAST_CHUNK, splitter } from '../../src/models/framing.ts';
import { ReplyBuilder } from '../../src/models/reply-builder.ts';
import { measureUsage } from '../../src/models/usage.ts';
import { loadWire } from '../../src/models/wires/index.ts';
import { anthropic } from '../support/wires/anthropic.mjs';
import { chat } from '../support/wires/chat.mjs';
import { gemini } from '../support/wires/gemini.mjs';
import { ollama } from '../support/wires/ollama.mjs';
import { partsOf } from '../support/wires/parts.mjs';
import { responses } from '../support/wires/responses.mjs';
import { callsOf, PREFIX, resultsFor, user } from './harness.ts';

const RUNS = { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 200) };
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

const sizes = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1, maxLength: 8 });
const junk = fc.oneof(
  fc.constantFrom(null, -7, 0.5, 1e300, 'x', '', 'constructor', [], [null], {}, true, { toString: 1 }),
  fc.jsonValue({ maxDepth: 2 }),
);
/** Where in a stream, and what happens to the event or the value there. */
const slips = fc.array(
  fc.record({ at: fc.nat(), kind: fc.constantFrom('drop', 'repeat', 'swap', 'cut', 'value', 'value', 'value'), junk }),
  { minLength: 1, maxLength: 3 },
);

function packets(text, sizes) {
  const pieces = [];
  for (let at = 0; at < text.length; at += pieces.at(-1).length)
    pieces.push(text.slice(at, at + sizes[pieces.length % sizes.length]));
  return pieces;
}

/** The event with one value at any depth replaced, lists and objects too. */
function withValue(event, pick, junk) {
  return event.replace(/\{.*\}/s, (json) => {
    let count = 0;
    JSON.stringify(JSON.parse(json), (_, value) => {
      count++;
      return value;
    });
    let left = pick % count;
    return JSON.stringify(JSON.parse(json), (_, value) => (left-- === 0 ? junk : value));
  });
}

function damaged(frames, slips) {
  const events = [...frames];
  for (const { at, kind, junk } of slips) {
    const index = at % frames.length;
    const frame = frames[index];
    if (kind === 'drop') events[index] = '';
    else if (kind === 'repeat') events[index] += frame;
    else if (kind === 'swap') events.splice(index, 2, ...events.slice(index, index + 2).reverse());
    else if (kind === 'cut') events[index] = frame.slice(0, at % frame.length);
    else events[index] = withValue(frame, Math.floor(at / frames.length), junk);
  }
  return events.join('');
}

const BIG = 'x'.repeat(65_536);
const delta = (delta) => ({ choices: [{ delta }] });
const fragment = (call) => delta({ tool_calls: [{ function: call }] });
const parts = (...parts) => ({ candidates: [{ content: { parts } }] });
const item = (item) => ({ type: 'response.output_item.done', item });
const start = (content_block) => ({ type: 'content_block_start', content_block });
const grow = (delta) => ({ type: 'content_block_delta', delta });
const STOP = { type: 'content_block_stop' };
/** What it is, the events that come first, and those that then repeat. */
const ENDLESS = {
  anthropic: [
    ['a line', []],
    ['text', [], [grow({ type: 'text_delta', text: BIG })]],
    ['arguments', [start({ type: 'tool_use' })], [grow({ type: 'input_json_delta', partial_json: BIG })]],
    ['signatures', [], [grow({ type: 'signature_delta', signature: BIG }), STOP]],
    ['calls', [], [start({ type: 'tool_use', name: 'read' })]],
  ],
  chat: [
    ['a line', []],
    ['white space', [], [delta({ content: ' '.repeat(4096) })]],
    ['a list as arguments', [fragment({ name: 'read', arguments: '[' })], [fragment({ arguments: '{},'.repeat(100) })]],
    [
      'calls behind an open one',
      [delta({ tool_calls: [{ index: 1, function: { name: 'a' } }] })],
      [fragment({ name: 'b' }), fragment({ name: 'c' })],
    ],
    ['reasoning details', [delta({ reasoning: 'a' })], [delta({ reasoning_details: [{ data: BIG }] })]],
  ],
  responses: [
    ['a line', []],
    ['sealed reasoning', [], [item({ type: 'reasoning', encrypted_content: BIG })]],
    ['whole calls', [], [item({ type: 'function_call', name: 'read', arguments: `{"a":"${BIG}"}` })]],
  ],
  gemini: [
    ['a line', []],
    ['signatures', [], [parts({ thoughtSignature: BIG })]],
    [
      'blocks in one event',
      [],
      [
        parts(
          ...Array(30_000)
            .fill([{ text: 'a' }, { text: 'b', thought: true }])
            .flat(),
        ),
      ],
    ],
  ],
  ollama: [
    ['a line', []],
    ['names', [], [{ message: { tool_calls: [{ function: { name: BIG } }] } }]],
  ],
};

describe.each([anthropic, chat, responses, gemini, ollama])('the $name reader', async (server) => {
  const wire = await loadWire(server.name);

  function framesOf(reply) {
    const options = { ...reply, sign: () => 'signature' };
    const entry = { id: 1, model: 'm', usage: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 } };
    const frames = server.stream(partsOf(options, 1), entry, { stream_options: { include_usage: true } }, options);
    return frames.map(({ data }) => data);
  }
  const streamOf = (reply) => framesOf(reply).join('');

  /** Any error but a Fault fails the test. */
  function read(chunks) {
    const blocks = [];
    let shown = '';
    const draft = new ReplyBuilder({ delta: (_, text) => (shown += text), block: (block) => blocks.push(block) }, []);
    const feed = splitter(wire.framing, wire.reader(draft));
    let fault: string | undefined;
    try {
      for (const chunk of chunks) {
        feed(chunk);
        draft.flush();
      }
      feed(LAST_CHUNK);
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      fault = error.kind;
    }
    draft.close();
    return { draft, blocks, shown, fault, inputs: callsOf(blocks).map(({ input }) => input) };
  }

  const inputsOf = ({ toolCalls }) => toolCalls.map(({ input }) => JSON.stringify(input));

  test('reads the same reply however the stream is cut into packets', () => {
    const property = fc.property(replies, sizes, fc.constantFrom('\n', '\r\n'), (reply, sizes, ending) => {
      const { draft, blocks, inputs } = read(packets(streamOf(reply).replaceAll('\n', ending), sizes));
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

  test('reads a damaged stream alike however it is cut, into well-formed blocks and counts or a fault', () => {
    const outcome = ({ draft, blocks, shown, fault }) => {
      const usage = measureUsage(draft, 100, { model: { contextWindow: 1000 }, messages: [] }, undefined);
      // A call without a usable id gets a random one.
      return { finish: draft.finish, fault, shown, usage, blocks: blocks.map(({ callId, ...block }) => block) };
    };
    const property = fc.property(replies, slips, sizes, (reply, slips, sizes) => {
      const stream = damaged(framesOf(reply), slips);
      const whole = read([stream]);
      const { finish, usage, shown } = outcome(whole);
      expect(outcome(read(packets(stream, sizes)))).toEqual(outcome(whole));
      expect([undefined, 'stop', 'length', 'paused', 'refused']).toContain(finish);
      expect(whole.blocks.map(({ text = '' }) => text).join('')).toBe(shown);
      for (const { kind, callId, tool, input, text } of whole.blocks)
        for (const field of kind === 'call' ? [callId, tool, input] : [text]) expect(field).toBeTypeOf('string');
      const { costUsd, ...counts } = usage;
      expect([whole.draft.size, ...Object.values(counts)].every((n) => Number.isSafeInteger(n) && n >= 0)).toBe(true);

      // Whatever was read has to go back in the next request.
      const messages = [user('Hello'), { role: 'assistant', blocks: whole.blocks }, resultsFor(whole.blocks)];
      const request = { model: { id: 'm', efforts: [] }, prefix: PREFIX, messages, maxOutput: 100 };
      expect(
        JSON.parse(wire.encode(request, { provider: 'custom', baseUrl: '', without: [] }).body.join(',')),
      ).toBeTypeOf('object');
    });
    fc.assert(property, { ...RUNS, numRuns: Math.max(RUNS.numRuns, 400) });
  });

  test.each(ENDLESS[server.name])('gives up on %s without end', (_, opening, repeated) => {
    const line = (event) =>
      wire.framing === 'events' ? `data: ${JSON.stringify(event)}\n\n` : `${JSON.stringify(event)}\n`;
    function* endless() {
      yield opening.map(line).join('');
      const piece = repeated ? repeated.map(line).join('') : BIG;
      const chunk = piece.repeat(Math.ceil(BIG.length / piece.length));
      yield repeated ? '' : 'data: ';
      for (let sent = 0; sent < 40 * 2 ** 20; sent += chunk.length) yield chunk;
    }
    const { fault, blocks } = read(endless());
    expect(fault).toBe('oversized');
    expect(blocks.length).toBeLessThan(20_003);
  });

  test('takes a value that is nested without end for a garbled event, or passes over it', () => {
    const deep = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;
    const frames = framesOf({ thinking: 'a', text: 'b', toolCalls: [{ name: 'read', input: { n: 1 } }] });
    for (const frame of frames.filter((each) => each.includes('"read"'))) {
      for (let pick = 0; pick < 20; pick++) {
        const stream = withValue(frame, pick, 'DEEP').replace('"DEEP"', deep);
        expect([undefined, 'broken']).toContain(read([stream]).fault);
      }
    }
  });
});
