// How each vendor's agent is pointed at the scripted model, and what its tools are called.
const tool = (name, input, namespace?) => ({ name, input, namespace });
const KEY = 'dummy-key-for-tests';

export const VENDORS = {
  claude: {
    model: 'claude-sonnet-4-5',
    env: (origin) => ({ ANTHROPIC_BASE_URL: origin, ANTHROPIC_API_KEY: KEY }),
    spawn: (marker, background = false, more = {}) =>
      tool('Agent', {
        description: marker,
        prompt: marker,
        subagent_type: 'general-purpose',
        run_in_background: background,
        ...more,
      }),
    shell: (command) => tool('Bash', { command }),
    grep: (pattern, path) => tool('Grep', { pattern, path, output_mode: 'content' }),
    read: (path) => tool('Read', { file_path: path }),
    write: (path, content) => tool('Write', { file_path: path, content }),
  },
  codex: {
    model: 'mock',
    env: (origin) => ({ OPENAI_BASE_URL: `${origin}/v1`, OPENAI_API_KEY: KEY }),
    spawn: (message) => tool('spawn_agent', { message }, 'multi_agent_v1'),
    shell: (cmd) =>
      tool('exec_command', { cmd, sandbox_permissions: 'require_escalated', justification: 'It writes.' }),
    patch: (path, content) =>
      tool('exec_command', {
        cmd: `apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${path}\n+${content}\n*** End Patch\nEND`,
      }),
    grep: (pattern, path) => tool('exec_command', { cmd: `grep -rs ${pattern} ${path}` }),
    read: (path) => tool('exec_command', { cmd: `cat ${path}` }),
    write: (path, content) => tool('exec_command', { cmd: `printf ${content} > ${path}` }),
  },
  copilot: {
    model: 'custom/mock',
    env: (origin) => ({ CUSTOM_BASE_URL: `${origin}/v1`, CUSTOM_API_KEY: KEY }),
    spawn: (marker, background = false) =>
      tool('task', {
        name: marker,
        description: marker,
        prompt: marker,
        agent_type: 'general-purpose',
        mode: background ? 'background' : 'sync',
      }),
    shell: (command) => tool('bash', { command, description: 'A command' }),
    grep: (pattern, paths) => tool('grep', { pattern, paths, output_mode: 'content' }),
    read: (path) => tool('view', { path }),
    write: (path, content) => tool('create', { path, file_text: content }),
  },
  grok: {
    model: 'mock',
    env: (origin) => ({ XAI_BASE_URL: `${origin}/v1`, XAI_API_KEY: KEY }),
    spawn: (marker, background = false) =>
      tool('spawn_subagent', { description: marker, prompt: marker, subagent_type: 'general-purpose', background }),
    shell: (command) => tool('run_terminal_command', { command, description: 'A command' }),
    other: (command) => tool('monitor', { command, description: 'A command' }),
    grep: (pattern, path) => tool('grep', { pattern, path }),
    read: (path) => tool('read_file', { target_file: path }),
    write: (path, content) => tool('write', { file_path: path, content }),
  },
};
