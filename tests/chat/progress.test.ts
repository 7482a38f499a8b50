// What the chat says of the work under way, and of the work done.
import { expect, test } from 'vitest';
import { bash, ISOLATED, inRepository, together, WRITABLE, write } from '../safety/support.ts';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import { openTerminal } from '../support/terminal.ts';

const chat = (coppice, ...args) => openTerminal(coppice, ['chat', '--model', coppice.model, ...args], { rows: 30 });
const count = (text, part) => text.split(part).length - 1;

test('a summary that the window calls for says what it is', async () => {
  const summing = hold('The notes.');
  const coppice = await setUp({
    script: ({ messages }) => (messages.at(-1).text.includes('about to be cut') ? summing.reply : 'Answered.'),
  });
  const window = ['--set', 'providers.anthropic.contextWindow=16000'];
  await coppice.run('word '.repeat(5000), ...window).exited;
  const terminal = await chat(coppice, '--resume');
  await terminal.shows(/Answered/);
  coppice.write('more.txt', 'more '.repeat(4000));
  await terminal.tmux('load-buffer', 'more.txt', ';', 'paste-buffer', '-p');
  await terminal.type('Enter');
  await terminal.shows(/. Summarising the conversation · .*Esc interrupts/);
  summing.release();
  await terminal.shows(/Summarised the conversation \(Ctrl-O\)\n\nAnswered\.\n\n✓/);
  await terminal.type('C-o');
  expect(await terminal.shows(/The notes\./)).not.toContain('<coppice>');
});

test('the last line counts this turn alone, with what sub-agents have changed in the same files', async () => {
  const held = hold();
  const coppice = await inRepository({
    agents: {
      ROOT: [
        together(write('early.txt', 'a'), bash('true')),
        held.reply,
        together(delegate('SHARES'), delegate('APART', ISOLATED)),
        'Over.',
        call('merge_agent', { id: 'birch' }),
        'Merged.',
      ],
      SHARES: [write('one.txt', 'a'), delegate('DEEPER'), 'Wrote it.'],
      DEEPER: [bash('touch two.txt'), 'Wrote it.'],
      APART: [write('private.txt', 'a'), 'Wrote it.'],
    },
  });
  const terminal = await chat(coppice, ...WRITABLE, 'ROOT');
  await terminal.shows(/\nHeld/);
  await terminal.type('Escape');
  await terminal.shows(/■ Stopped/);
  await terminal.enter('go on');
  const done = /Over\.\n\n✓ Done in \S+ · 2 tool calls · 2 files changed\n/;
  await terminal.shows(done);
  await terminal.enter('merge it');
  await terminal.shows(/Merged\.\n\n✓ Done in \S+ · 1 tool call · 1 file changed\n/);
  await (await chat(coppice, '--resume')).shows(done);
});

test("a sub-agent's row shows its check while that runs", async () => {
  const check = 'until [ -e go ]; do sleep 0.05; done';
  const coppice = await setUp({ agents: { ROOT: [delegate('KID', { check }), 'Over.'], KID: ['All is well.'] } });
  const terminal = await chat(coppice, ...WRITABLE, 'ROOT');
  await terminal.shows(/KID +running.* Checking: until/);
  coppice.write('go', '');
  await terminal.shows(/Over\./);
  await terminal.type('C-t');
  await terminal.shows(/KID +completed.* All is well\./);
});

test('a sub-agent that a rate limit has put in a queue says so', async () => {
  let isLimited = true;
  const coppice = await setUp({
    agents: {
      ROOT: [delegate(['KID1', 'KID2'])],
      KID() {
        if (!isLimited) return hold().reply;
        isLimited = false;
        return { status: 429, headers: { 'retry-after-ms': '1' } };
      },
    },
  });
  await (await chat(coppice, 'ROOT')).shows(/KID\d +queued.* Slowed by a rate limit: 1 request at a time/);
});

test("what is meant for the model is not echoed, and each hook's objection is told once", async () => {
  const objects = (when, why) => [{ hooks: [{ type: 'command', command: `sh objects ${when} ${why}` }] }];
  const hooks = {
    PreToolUse: objects('touch', 'calls'),
    Stop: objects('Early', 'stops'),
    UserPromptSubmit: objects('secret', 'prompts'),
  };
  const coppice = await setUp({
    files: {
      '.claude/settings.json': JSON.stringify({ hooks }),
      objects: 'grep -q "$1" || exit 0; printf "No such %s\\nhere." "$2" >&2; exit 2',
    },
    agents: { ROOT: [bash('touch a'), 'Prose.', '"Early"', '"Late"'] },
  });
  const terminal = await chat(coppice, '--trust', '--schema', '{"type": "string"}', 'ROOT');
  await terminal.shows(/⊘ Run touch a\n\nProse\.\n\n· Sent back, since it does not match the schema[\s\S]*"Late"\n\n✓/);
  await terminal.enter('a secret');
  const screen = await terminal.shows(/Not sent: A hook refused it\.\n[\s\S]*✗ Failed/);
  expect(['calls', 'stops', 'prompts'].map((what) => count(screen, `No such ${what}`))).toEqual([1, 1, 1]);
  expect(screen).toMatch(/stops\n {2}here\./);
  expect(screen).not.toMatch(/last message must|work around/);
});

test('a steer moves a sub-agent to the background, which is said in a few words', async () => {
  const held = hold();
  const coppice = await setUp({ agents: { ROOT: [delegate('KID'), 'Heard.'], KID: [held.reply] } });
  const terminal = await chat(coppice, 'ROOT');
  await terminal.shows(/KID +running/);
  await terminal.enter('by the way');
  await terminal.shows(/● Delegate KID · moved to the background.*\n\n› by the way\n\nHeard\./);
});

test('a suggestion that is cut ends with an ellipsis', async () => {
  const name = `long-${'name-'.repeat(8)}end`;
  const command = `---\ndescription: ${'Many words. '.repeat(20)}\n---\nHello`;
  const coppice = await setUp({ files: { [`.claude/commands/${name}.md`]: command } });
  const terminal = await chat(coppice);
  await terminal.resize(60);
  await terminal.shows(/\n─{60}\n› +\/ commands/);
  await terminal.type('/compac');
  await terminal.shows(/→ \/compact +Replace .*…/);
  await terminal.type('C-c', '/long');
  await terminal.shows(/→ \/long-[a-z-]+… +Many words.*…/);
});
