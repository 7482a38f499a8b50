// Presses Tab in each real shell, set up as the docs say.
import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { escapeRegExp } from '../../src/protocol/format.ts';
import { BIN, setUp } from '../support/coppice.ts';
import { openTerminal } from '../support/terminal.ts';

const SHELLS = [
  ['bash', '.bashrc', 'PS1="> "; eval "$(coppice completion bash)"'],
  ['zsh', '.zshrc', 'PS1="> "; autoload -U compinit; compinit -u; eval "$(coppice completion zsh)"'],
  [
    'fish',
    '.config/fish/config.fish',
    'function fish_prompt; echo "> "; end; set fish_autosuggestion_enabled 0; coppice completion fish | source',
  ],
];
const role = (name) => `---\nname: ${name}\ndescription: 'Reads: a\\b $(this)'\n---\nRead.`;

describe.each(SHELLS)('%s', (shell, startUpFile, startUp) => {
  const isMissing = spawnSync(shell, ['--version']).error && !process.env.CI;

  test.skipIf(isMissing)('completes commands, flags, choices, roles, models, ids and files', async () => {
    const coppice = await setUp({
      files: {
        [`../user/${startUpFile}`]: startUp,
        // Or fish would start a process of its own to read every manual page.
        '../user/.cache/fish/generated_completions/none': '',
        '../bin/coppice': `#!/bin/sh\nexec '${process.execPath}' '${BIN}' "$@"`,
        '.claude/agents/a.md': role('team:auditor'),
        'my dir/.claude/agents/b.md': role('zoologist'),
        '../user/far/.claude/agents/c.md': role('yeoman'),
        'my notes.txt': '',
      },
      script: 'Done.',
    });
    chmodSync(join(coppice.root, 'bin/coppice'), 0o755);
    coppice.env.PATH = `${coppice.root}/bin:${coppice.env.PATH}`;
    const { done } = await coppice.run('Title').exited;
    const terminal = await openTerminal(coppice, [], { command: [shell] });
    await terminal.shows(/^>/m);
    for (const [typed, rest] of [
      ['rou', 'tine'],
      ['routine add --cr', 'on'],
      ['help config unse', 't'],
      ['run --permissions w', 'orkspace'],
      ['run --permissions=w', 'orkspace'],
      ["run 'two words' --agent rev", 'iew'],
      ['run --agent tea', 'm:auditor'],
      ['run --agent team:a', 'uditor'],
      ['-C my\\ dir run --agent zo', 'ologist'],
      ['-C ~/far run --agent ye', 'oman'],
      ['run --agent=team:', 'auditor'],
      ['run --set a=b --thinking me', 'dium'],
      ['chat --model de', 'mo'],
      ['chat --model anthropic/claude-hai', 'ku-'],
      ['show ', done.id],
      ['run --attach my\\ n', 'otes.txt'],
      ['run --attach=my\\ n', 'otes.txt'],
    ]) {
      await terminal.type('-l', `coppice ${typed}\t`);
      await terminal.shows(new RegExp(`^> coppice ${escapeRegExp(typed + rest)}`, 'm'));
      await terminal.type('C-u', 'C-l');
    }
  });
});
