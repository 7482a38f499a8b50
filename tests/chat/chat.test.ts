import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { LONGEST_TIMER_MS } from '../../src/time/awake.ts';
import { config, WIKI } from '../mcp/support.ts';
import { bash, inRepository, write } from '../safety/support.ts';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import { openTerminal } from '../support/terminal.ts';

const chat = (coppice, ...args) => openTerminal(coppice, ['chat', '--model', coppice.model, ...args], { rows: 30 });
const count = (text, part) => text.split(part).length - 1;
const heard = (coppice, agent = 'ROOT') => JSON.stringify(coppice.requestsOf(agent).at(-1).messages);
const READY = /› +\/ commands.*\n─+\n.*$/;

test('two turns, a steer, an approval, a stop of a sub-agent, a resize and a rewind', async () => {
  const [first, child] = [hold('Looking into it.'), hold()];
  const edit = { text: 'It needs the other letter.', ...call('edit', { path: 'a.txt', old: 'alpha', new: 'beta' }) };
  const coppice = await setUp({
    files: { 'a.txt': 'alpha\n' },
    agents: {
      ROOT: [
        first.reply,
        '## 結果\n\n- **one**\n- two \x1b]0;taken\x07',
        delegate(['EDITS', 'HANGS']),
        'Both are back.',
      ],
      EDITS: [call('read', { path: 'a.txt' }), edit, 'Changed it.'],
      HANGS: [child.reply],
    },
  });
  const terminal = await chat(coppice);
  await terminal.shows(READY);
  await terminal.enter('ROOT');
  await terminal.shows(/› ROOT\n\nLook/);
  await terminal.enter('mind the tests');
  await terminal.shows(/› mind the tests · queued/);
  first.release();
  await terminal.shows(
    /Looking into it\.\n\n› mind the tests\n\n結果\n\n- one\n- two \\u001b\]0;taken\\u0007\n\n✓ Done/,
  );
  expect(heard(coppice)).toContain('mind the tests');

  await terminal.enter('now split it');
  await terminal.shows(
    /EDITS \(\w+\) asks to use edit:\n +“It needs the other letter\.”\n +a\.txt: modified.*\n +- alpha\n +1 \+ beta[\s\S]*Allow\?/,
  );
  expect(await terminal.state('pane_title')).toBe('◆ Needs you: ROOT · Coppice');
  expect(await terminal.state('window_bell_flag')).toBe('1');
  await terminal.enter('y');
  await terminal.shows(/✓ \w+: EDITS +completed.*\n└ ● \w+: HANGS +running/);
  expect(coppice.read('a.txt')).toBe('beta\n');

  await terminal.resize(60);
  const narrow = await terminal.shows(
    /\n─{60}\n› +Write to steer\n─{60}\n.*\n\n.*EDITS.*Changed it\.\n.*HANGS.*\n2 sub-agents.*$/,
  );
  expect([count(narrow, 'Write to steer'), count(narrow, '\n─'), count(narrow, '› now split it')]).toEqual([1, 2, 1]);

  await terminal.type('Down');
  await terminal.shows(/→ └ ● \w+: HANGS/);
  await terminal.type('s');
  await terminal.shows(/■ \w+: HANGS · stopped[\s\S]*Both are back\.\n\n✓ Done/);
  await terminal.type('Escape');
  await terminal.shows(READY);

  await terminal.enter('/rewind');
  await terminal.shows(/→ 3\. now split it +1 file/);
  await terminal.type('Enter');
  await terminal.shows(/changed +a\.txt[\s\S]*What goes back\?/);
  await terminal.type('Enter');
  await terminal.shows(/↺ Rewound to before turn 3 · 1 file changed\n\n─+\n› now split it\n/);
  expect(coppice.read('a.txt')).toBe('alpha\n');

  await terminal.type('C-c', 'C-d');
  await terminal.shows(/1 file changed\n\nTo go on: coppice chat --resume \S+\nexit 0$/);
  const resumed = await (await chat(coppice, '--resume')).shows(READY);
  expect(resumed).toMatch(/› ROOT[\s\S]*› mind the tests/);
  expect(resumed).not.toContain('now split it');
});

test('a question takes no key of a message, and a line that is no answer steers', async () => {
  const thinking = hold();
  const touch = call('bash', { command: 'touch made', access: 'write' });
  const coppice = await setUp({ agents: { ROOT: [{ ...thinking.reply, ...touch }, 'Left it.'] } });
  const terminal = await chat(coppice, 'ROOT');
  await thinking.reached;
  await terminal.type('y');
  await terminal.shows(/› y\n/);
  thinking.release();
  await terminal.shows(/│ touch made[\s\S]*Tab answers it/);
  // The box is empty between the two, and the second would be a denial.
  await terminal.enter('es\rno hurry');
  await terminal.shows(/› yes · queued.*\n› no hurry · queued[\s\S]*Allow\?/);
  await terminal.enter('you should wait');
  await terminal.shows(/› you should wait · queued[\s\S]*Allow\?/);
  await terminal.enter('/new');
  await terminal.shows(/◆ In "ROOT", Chat: bash touch made\n─/);
  await terminal.enter('/resume');
  await terminal.shows(/→ ROOT .*asks you/);
  await terminal.type('Enter');
  await terminal.shows(/── ROOT ──[\s\S]*◆ Chat: bash touch made\n─+\nAllow/);
  await terminal.enter('no need for it');
  await terminal.shows(/⊘ Run touch made[\s\S]*Left it\./);
  expect(heard(coppice)).toMatch(/no need for it.*"yes".*you should wait/);
  expect(existsSync(join(coppice.workspace, 'made'))).toBe(false);
});

test('the editor takes lines, a paste, a file, $EDITOR, a command of the user, and history', async () => {
  const coppice = await setUp({
    files: { 'src/deep/needle.ts': '', 'shots/a b.png': readFileSync('docs/workbench.png'), 'brief.txt': 'The brief.' },
    env: { EDITOR: 'sed -i s/draft/edited/', NO_COLOR: '1', DB_PASSWORD: 'hunter2', A_TOKEN: 'dummy-password-9' },
    agents: { ROOT: ({ step }) => `Reply \`${step}\`.` },
  });
  const terminal = await chat(coppice, '--attach', 'brief.txt');
  await terminal.shows(READY);
  await terminal.type('ROOT draft', 'C-j', '@ndl');
  await terminal.shows(/→ src\/deep\/needle\.ts/);
  await terminal.type('Tab', 'C-g');
  await terminal.shows(/› ROOT edited\n +@src\/deep\/needle\.ts\n/);
  await terminal.tmux('set-buffer', '\nall:\n\tmake it', ';', 'paste-buffer', '-p');
  await terminal.type('Enter');
  await terminal.shows(/Reply `0`\./);
  expect(coppice.requests[0].messages.at(-1).text).toContain('ROOT edited\n@src/deep/needle.ts\nall:\n\tmake it');

  expect(heard(coppice)).toContain('The brief.');

  await terminal.enter('!echo $DB_PASSWORD; : dummy-password-9');
  await terminal.shows(/\nhunter2\n\n\+ echo.*goes with your message/);
  await terminal.enter('!echo $((6 * 7)) $ANTHROPIC_API_KEY; exit 3');
  await terminal.shows(/\n42 dummy.*\nExit 3\n\n\+ echo.*goes with your message/);
  await terminal.enter('why shots/a\\ b.png?');
  await terminal.shows(/Reply `1`\./);
  expect(heard(coppice)).toMatch(/\\n42 .*Exit 3/);
  expect(heard(coppice)).not.toMatch(/dummy-key|hunter2|dummy-password/);
  expect(coppice.requests.at(-1).raw).toContain('"type":"image"');
  expect(await terminal.screen('-e')).not.toMatch(/\[(3|9)[0-6]m/);

  await terminal.type('C-z');
  await terminal.shows(/back\n[\s\S]*› +\/ commands/);
  const next = await chat(coppice);
  await next.shows(READY);
  await next.type('Up');
  await next.shows(/› why shots/);
  await next.type('C-c', 'C-r');
  await next.shows(/Earlier messages/);
  await next.enter('edited');
  await next.shows(/─\n› ROOT edited\n/);
});

test('built-in commands set up the chat, compact it, and open it in the browser', async () => {
  const coppice = await setUp({
    files: { '.claude/commands/greet.md': '---\ndescription: Says hello\n---\nHello, $ARGUMENTS' },
    script: ({ messages }) => (messages.at(-1).text.includes('/compact keep') ? 'The notes.' : 'Answered.'),
  });
  const terminal = await chat(coppice);
  await terminal.shows(READY);
  await terminal.enter('/model haiku');
  await terminal.enter('/permissions');
  await terminal.shows(/→ ask ✓/);
  await terminal.enter('work');
  await terminal.shows(/Workspace · claude-haiku/);
  await terminal.type('/mode res', 'Tab');
  await terminal.shows(/› \/mode research/);
  await terminal.type('C-c');
  await terminal.enter('/rewnd');
  await terminal.shows(/There is no \/rewnd\. Did you mean \/rewind\?/);
  await terminal.type('/gre');
  await terminal.shows(/→ \/greet +Says hello/);
  await terminal.type('Tab', 'Ann', 'Enter');
  await terminal.shows(/› \/greet Ann\n\nAnswered\.\n\n✓/);
  expect(coppice.requests[0]).toMatchObject({ model: expect.stringContaining('haiku') });

  await terminal.enter('/compact keep the names');
  await terminal.shows(/Compacted the conversation from .*\n\n✓/);
  await terminal.enter('and now?');
  await terminal.shows(/and now\?\n\nAnswered\.\n\n✓/);
  const after = JSON.stringify(coppice.requests.at(-1).messages);
  expect([after.includes('The notes.'), after.includes('Answered.')]).toEqual([true, false]);
  await terminal.enter('/cost');
  await terminal.shows(/claude-haiku\S+ +1 agent · 3 calls/);
  await terminal.enter('/context');
  await terminal.shows(/Prompt and tools +about/);

  await terminal.enter('/browser');
  await terminal.shows(/token=/);
  const [, origin, id] = /(http:\S+)\/chats\/(\S+)\?token=/.exec(await terminal.screen('-J'));
  const headers = {
    authorization: `Bearer ${readFileSync(join(coppice.home, 'token'), 'utf8').trim()}`,
    'content-type': 'application/json',
  };
  const body = JSON.stringify({ type: 'message', agent: id, text: 'from the browser' });
  expect((await fetch(`${origin}/api/chats/${id}/commands`, { method: 'POST', headers, body })).ok).toBe(true);
  await terminal.shows(/› from the browser\n\nAnswered\.\n\n✓/);

  await terminal.enter('/new');
  await terminal.enter('another');
  await terminal.shows(/another\n\nAnswered\.\n\n✓/);
  expect(coppice.requests.at(-1).messages).toHaveLength(1);
  await terminal.enter('/resume');
  await terminal.shows(/→ \/greet Ann/);
  await terminal.type('Enter');
  await terminal.shows(/── \/greet Ann ──[\s\S]*from the browser/);
});

test('Escape interrupts, a background command outlasts turns, and a signal ends it and restores the terminal', async () => {
  const [interrupted, stopped] = [hold(), hold()];
  const serve = call('bash', { command: 'sleep 600', background: true });
  const coppice = await setUp({ agents: { ROOT: [serve, interrupted.reply, stopped.reply] } });
  const terminal = await chat(coppice, 'ROOT');
  await interrupted.reached;
  await terminal.shows(/\nHeld/);
  await terminal.type('Escape');
  await terminal.shows(/■ Stopped\.[\s\S]*· 1 job/);
  await terminal.enter('go on');
  await stopped.reached;
  await terminal.shows(/Write to steer\n.*\n.*· 1 job/);

  const pid = Number(execFileSync('ps', ['-o', 'pid=', '--ppid', await terminal.state('pane_pid')]));
  process.kill(pid, 'SIGTERM');
  await terminal.shows(/go on[\s\S]*■ Stopped\.[^─]*exit 143$/);
  expect((await coppice.show()).state).toBe('stopped');
  expect(await terminal.state('cursor_flag')).toBe('1');
  const modes = execFileSync('stty', ['-a', '-F', await terminal.state('pane_tty')], { encoding: 'utf8' });
  expect(modes).toMatch(/ icanon .* echo /);
});

test('a background command has no time limit but the one that the user sets', async () => {
  const notesTimers = `const start = setTimeout;
    globalThis.setTimeout = (run, ms, ...rest) => {
      if (ms >= 3600e3) require('fs').appendFileSync(__dirname + '/timers', ms + '\\n');
      return start(run, ms, ...rest);
    };`;
  const coppice = await setUp({
    files: { 'timers.cjs': notesTimers },
    env: { NODE_OPTIONS: '--require ./timers.cjs' },
    agents: { ROOT: [call('bash', { command: 'sleep 600', background: true }), 'Serving.', 'Ended.'] },
  });
  await (await chat(coppice, 'ROOT')).shows(/Serving\.[\s\S]*· 1 job/);
  expect(new Set(coppice.read('timers').trim().split('\n').map(Number))).toEqual(new Set([LONGEST_TIMER_MS]));

  const limited = await chat(coppice, '--set', 'background.hours=0.0003', 'ROOT');
  await limited.shows(/Serving\./);
  await vi.waitFor(async () => expect(await limited.screen()).not.toContain('1 job'), 30_000);
});

test('a resumed chat takes a role in a fork, which the status names', async () => {
  const coppice = await setUp({ agents: { ROOT: ['Built.', 'Judged.'] } });
  await coppice.run('ROOT').exited;
  const terminal = await chat(coppice, '--agent', 'review', '--resume', 'Judge it');
  await terminal.shows(/takes the role review[\s\S]*Built\.[\s\S]*Judged\.[\s\S]*· as review ·/);
  expect(await coppice.show()).toMatchObject({ role: 'review' });
});

test('first use offers a provider, whose key is tried and never shown; with no terminal it points to run', async () => {
  const coppice = await setUp({ env: { ANTHROPIC_API_KEY: undefined }, script: 'Connected.' });
  const terminal = await openTerminal(coppice, ['chat', 'hello']);
  await terminal.shows(/→ Run the demo.*\n +Anthropic/);
  await terminal.type('Down', 'Enter');
  await terminal.shows(/Paste your Anthropic API key/);
  await terminal.enter('typed-dummy-key-123');
  await terminal.shows(/Anthropic is connected[\s\S]*› hello\n.*\n +Ask · claude/);
  await terminal.type('Enter');
  expect(await terminal.shows(/Connected\./)).not.toContain('typed-dummy');
  expect(coppice.requests[0].headers['x-api-key']).toBe('typed-dummy-key-123');

  expect(await coppice.cli('chat')).toMatchObject({ code: 2, stderr: expect.stringContaining('coppice run') });
});

test('a sub-agent is read, steered, compared and merged, and folded output unfolds', async () => {
  const working = hold();
  const write = call('write', { path: 'new.txt', content: 'fresh\n' });
  const coppice = await setUp({
    files: { 'a.txt': 'alpha' },
    agents: {
      ROOT: [
        delegate('CHILD', { isolation: 'checkout' }),
        call('bash', { command: 'seq 101 130; printf "\\33[0m"' }),
        'Over.',
      ],
      CHILD: [working.reply, write, 'Wrote it.'],
    },
  });
  const git = 'git init -q && git add -A && git -c user.name=t -c user.email=t@t commit -qm first';
  execFileSync('sh', ['-c', git], { cwd: coppice.workspace, env: coppice.env });
  const terminal = await chat(coppice, 'ROOT');
  await working.reached;
  await terminal.shows(/CHILD +running/);
  await terminal.type('C-t');
  await terminal.shows(/→ └ ● /);
  await terminal.type('Enter');
  await terminal.shows(/── \w+: CHILD ──\n[\s\S]*› CHILD\n\nHeld/);
  await terminal.enter('write a file');
  await terminal.shows(/write a file · queued/);
  working.release();
  await terminal.shows(/● Write new\.txt · \+1 -0\n +\+ fresh\n\nWrote it\./);
  expect(heard(coppice, 'CHILD')).toContain('write a file');

  await terminal.type('Escape');
  expect(
    await terminal.shows(/Back in the chat[\s\S]*… 26 more lines \(Ctrl-O\)\n +│ 127[\s\S]*Over\.\n\n✓/),
  ).not.toContain('\n105');
  await terminal.type('C-o', 'Down');
  await terminal.shows(/\$ seq 101 130.*\n101\n[\s\S]*\n130\n\n─[\s\S]*→ └ ✓ /);
  await terminal.type('d');
  await terminal.shows(/new\.txt: added, \+1 -0[\s\S]*changed 1 file: not merged/);
  await terminal.type('m');
  await terminal.shows(/→ Merge 1 file/);
  await terminal.type('Enter');
  await terminal.shows(/Merged the work of/);
  expect(coppice.read('new.txt')).toBe('fresh\n');
});

test('half an answer to a question that was settled elsewhere does not count for the next', async () => {
  const touch = (name) => [call('bash', { command: `touch ${name}`, access: 'write' }), 'Tried.'];
  const coppice = await setUp({
    agents: { ROOT: [delegate(['ONE', 'TWO']), 'Over.'], ONE: touch('one'), TWO: touch('two') },
  });
  const terminal = await chat(coppice, 'ROOT');
  const [, first] = /\): bash touch (\w+)\n─/.exec(await terminal.shows(/Allow\?[\s\S]*1 more waiting/));
  await terminal.type('y');
  await terminal.shows(/Allow\? \S+ y\n/);
  const open = (await coppice.show()).children.flatMap(({ approvals }) => approvals);
  await coppice.cli('deny', open.find(({ question }) => question.intent.subject.endsWith(first)).id);
  await terminal.shows(/No longer asked: it was denied\.[\s\S]*Tab answers it.*\n─+\n› y\n/);
  await terminal.type('Tab');
  await terminal.enter('a');
  await terminal.shows(/It was approved for the chat\. It now allows [\s\S]*Over\.[\s\S]*› y\n/);
  expect(['one', 'two'].filter((name) => existsSync(join(coppice.workspace, name)))).toEqual([
    first === 'one' ? 'two' : 'one',
  ]);
});

test('p offers to trust the folder, a long call shows its size, and a command what it has printed', async () => {
  const writing = hold();
  const write = {
    ...call('write', { path: 'src/a.txt', content: 'word '.repeat(400) }),
    ...writing.reply,
    text: '',
    holdAfter: 300,
  };
  const command = `printf '\\033[31m10%%\\r99%%\\n'; cat notes.txt; until [ -e go ]; do sleep 0.1; done`;
  const coppice = await setUp({
    agents: {
      ROOT: [write, call('bash', { command, access: 'write' }), 'Over.'],
    },
  });
  writeFileSync(join(coppice.workspace, 'notes.txt'), `key ${coppice.env.ANTHROPIC_API_KEY}\n`);
  const terminal = await chat(coppice, 'ROOT');
  await terminal.shows(/Writing a call, \S+ characters/);
  writing.release();
  await terminal.shows(/Allow\?/);
  await terminal.enter('p');
  await terminal.shows(/Trust this folder\?\n→ Cancel/);
  await terminal.type('Enter');
  await terminal.shows(/Allow\?/);
  expect(existsSync(join(coppice.workspace, '.coppice'))).toBe(false);
  await terminal.enter('p');
  await terminal.shows(/Trust this folder/);
  await terminal.type('Down', 'Enter');
  await terminal.shows(/approved for the project[\s\S]*asks to use bash[\s\S]*Allow\?/);
  expect(coppice.read('.coppice/settings.json')).toContain('edit(src/**)');

  await terminal.enter('y');
  expect(await terminal.shows(/○ Run printf.*\n +│ 99%\n +│ key .*\n/)).not.toContain(coppice.env.ANTHROPIC_API_KEY);
  writeFileSync(join(coppice.workspace, 'go'), '');
  expect(count(await terminal.shows(/● Run printf.*\n +│ 99%\n[\s\S]*Over\./), '│ 99%')).toBe(1);
});

test('a window that closes ends the chat cleanly, though it hangs up more than once', async () => {
  // It takes the whole grace period to end, so a later hang-up comes in mid-stop.
  const command = 'trap "" TERM; echo up; while :; do sleep 0.1; done';
  const coppice = await setUp({ agents: { ROOT: [call('bash', { command })] } });
  const terminal = await chat(coppice, 'ROOT');
  await terminal.shows(/│ up/);
  const pid = Number(execFileSync('ps', ['-o', 'pid=', '--ppid', await terminal.state('pane_pid')]));
  const hangUps = setInterval(() => spawnSync('kill', ['-HUP', String(pid)]), 20);
  await terminal.shows(/exit 129$/).finally(() => clearInterval(hangUps));
  expect((await coppice.show()).state).toBe('stopped');
});

test('a turn ends with the work that is not merged, and the model hears of a merge by the user', async () => {
  const tasks = ['WRITER', 'IDLER'].map((name) => ({ description: name, prompt: name }));
  const coppice = await inRepository({
    agents: {
      ROOT: [call('delegate', { tasks, isolation: 'checkout' }), 'Left for you.', 'Noted.'],
      WRITER: [write('made.txt', 'made'), 'Wrote it.'],
      IDLER: ['Nothing to do.'],
    },
  });
  const terminal = await chat(coppice, 'ROOT');
  await terminal.shows(/Left for you\.[\s\S]*Not merged: the work of alder\. /);
  await coppice.cli('merge', 'alder');
  await terminal.enter('And now?');
  await terminal.shows(/Noted\.\n\n✓/);
  expect(heard(coppice)).toContain('The user merged the work of alder (WRITER), which changed made.txt.');
});

test('/setup trusts a new MCP server, whose question shows the arguments, and /permissions has every rule', async () => {
  const coppice = await setUp({
    files: { '.claude/settings.json': JSON.stringify({ permissions: { deny: ['Bash(npm publish:*)'] } }) },
    agents: { ROOT: [call('mcp__wiki__load', { page: 'Home\n\x1b[2J' }), 'Left alone.'] },
  });
  const terminal = await chat(coppice);
  await terminal.shows(READY);
  await terminal.enter('/permissions');
  await terminal.shows(/\.claude\/settings\.json: deny Bash\(npm publish:\*\)[\s\S]*Esc cancels/);
  await terminal.type('Escape');
  await terminal.shows(READY);

  writeFileSync(join(coppice.workspace, '.mcp.json'), config({ wiki: { command: process.execPath, args: [WIKI] } }));
  await terminal.enter('/mcp');
  await terminal.shows(/needs trust +wiki[\s\S]*→ Not now/);
  await terminal.type('Down', 'Enter');
  await terminal.shows(/They are trusted/);
  await terminal.enter('ROOT');
  await terminal.shows(/│ load on wiki\n +│ page: Home\n +│ \\u001b\[2J\n[\s\S]*Allow\?/);
  await terminal.enter('n that page is out of date, so look at the one about deployments instead');
  await terminal.shows(/⊘ wiki: load.*\n.*\n.*deployments instead\n\nLeft alone/);
});

test('an edit shows whole numbered lines, a waiting call has no time, and a background command says that it failed', async () => {
  const until = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;
  const calls = [call('bash', { command: until('go') }), call('read', { path: 'a.txt' })];
  const coppice = await setUp({
    files: { 'a.txt': 'first\nlet size = 10;\nlast\n' },
    agents: {
      ROOT: [
        call('edit', { path: 'a.txt', old: '10', new: '20' }),
        call('bash', { command: `${until('crash')}; exit 3`, background: true }),
        { toolCalls: calls.flatMap(({ toolCalls }) => toolCalls) },
        'Over.',
      ],
    },
  });
  const terminal = await chat(coppice, '--permissions', 'workspace', 'ROOT');
  await terminal.shows(/1 {3}first\n +- let size = 10;\n +2 \+ let size = 20;\n +3 {3}last/);
  await terminal.shows(/○ Run until.* · [\d.]+s\n○ Read a\.txt\n/);
  writeFileSync(join(coppice.workspace, 'go'), '');
  await terminal.shows(/Over\.\n\n✓/);
  writeFileSync(join(coppice.workspace, 'crash'), '');
  await terminal.shows(/! The background command `until .*` exited with code 3/);
});

test('/merge with no name offers the work that waits, and a conflict says how to go on', async () => {
  const tasks = ['LEFT', 'RIGHT'].map((name) => ({ description: name, prompt: name }));
  const change = (text) => [call('edit', { path: 'a.txt', old: 'alpha', new: text }), 'Changed it.'];
  const coppice = await inRepository({
    files: { 'a.txt': 'alpha\n' },
    agents: {
      ROOT: [call('delegate', { tasks, isolation: 'checkout' }), 'Left for you.'],
      LEFT: change('left'),
      RIGHT: change('right'),
    },
  });
  const terminal = await chat(coppice, 'ROOT');
  await terminal.shows(/Not merged: the work of alder, birch/);
  await terminal.enter('/merge');
  await terminal.shows(/Whose work\?\n→ alder \(LEFT\)\n +birch \(RIGHT\)/);
  await terminal.type('Enter');
  await terminal.shows(/→ Merge 1 file/);
  await terminal.type('Enter');
  await terminal.shows(/Merged the work of alder/);
  await terminal.type('C-t');
  await terminal.shows(/alder: LEFT.* {2}merged.*\n.*birch: RIGHT.* {2}not merged/);
  await terminal.type('Escape');
  await terminal.shows(READY);
  await terminal.enter('/merge');
  await terminal.shows(/Merge the work of birch/);
  await terminal.type('Enter');
  await terminal.shows(/1 conflict\.\n.*\n +Ask the agent to merge birch/);
  expect(coppice.read('a.txt')).toBe('left\n');
});

test('finished sub-agents fold into a line, a chat out of sight says when it ends, and /continue is timed', async () => {
  const [first, second] = [hold('First.'), hold('Second.')];
  const coppice = await setUp({ agents: { ROOT: [delegate('CHILD'), first.reply, second.reply], CHILD: ['Did it.'] } });
  const terminal = await chat(coppice, 'ROOT');
  await first.reached;
  await terminal.shows(/% context.*\n1 sub-agent: 1 completed · ↓ to pick one$/);
  await terminal.type('Escape');
  await terminal.shows(/■ Stopped/);
  await terminal.enter('/continue');
  await second.reached;
  await terminal.shows(/Working · \d+s/);
  await terminal.enter('/new');
  await terminal.shows(/A new chat/);
  second.release();
  await terminal.shows(/"ROOT" has finished\. \/resume/);
});

test('@ offers a role, and the reading of an @ file shows after the message that names it', async () => {
  const coppice = await setUp({
    files: { 'a.txt': 'alpha\n', '.claude/agents/x.md': '---\nname: porter\ndescription: Ports code\n---\nPort it.' },
    agents: { ROOT: ['Seen.'] },
  });
  const terminal = await chat(coppice);
  await terminal.shows(READY);
  await terminal.type('ROOT @port');
  await terminal.shows(/→ porter +Ports code/);
  await terminal.type('Tab');
  await terminal.enter('on @a.txt please');
  await terminal.shows(/› ROOT @porter on @a\.txt please\n\n· Read a\.txt\n\nSeen\./);
});

test('/bisect names the step that broke a command, and Esc stops a search', async () => {
  const coppice = await inRepository({
    files: { 'state.txt': 'works\n' },
    agents: { ROOT: [write('one.txt', '1\n'), bash('echo broken > state.txt'), 'Tidied.'] },
  });
  const terminal = await chat(coppice, '--permissions', 'workspace', 'ROOT');
  await terminal.shows(/Tidied\.\n\n✓ Done/);
  await terminal.enter('/bisect sleep 600');
  await terminal.shows(/Running the check/);
  await terminal.type('Escape');
  await terminal.shows(/The search was stopped/);
  await terminal.enter('/bisect grep works state.txt');
  await terminal.shows(/Step 2 broke the check.*- works.*\+ broken.*\/rewind step 2/s);
  expect((await coppice.cli('diff')).stdout).toContain('+broken');
});

test('Esc interrupts a command of the user as Ctrl-C would, so that it can clean up', async () => {
  const coppice = await setUp({ files: { 'hook.sh': "trap 'echo put back; exit' INT; echo stashed; sleep 600" } });
  const terminal = await chat(coppice);
  await terminal.shows(READY);
  await terminal.enter('!sh hook.sh');
  await terminal.shows(/stashed/);
  await terminal.type('Escape');
  await terminal.shows(/put back/);
});

test('a long command that asks keeps its mark on each row, and wraps between words', async () => {
  const command = `touch ${Array.from({ length: 30 }, (_, index) => `file-${index}`).join(' ')}`;
  const coppice = await setUp({ agents: { ROOT: [call('bash', { command, access: 'write' })] } });
  const terminal = await chat(coppice, 'ROOT');
  await terminal.shows(/asks to use bash:\n {2}│ touch( file-\d+)+\n( {2}│( file-\d+)+\n)+ {2}It can change/);
});
