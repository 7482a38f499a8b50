// All that the benchmark knows about a harness:
//   wires        the wires it can be launched on; the first is the default
//   can          what it can do beyond the basics: 'resume', 'serve', 'nest'
//   installed()  whether it can run here
//   delegate(task), read(path)   its tool calls, as { name, input }
//   launch(job)  { command, args, env, files }; the files are written into the workspace first
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const MODEL = 'claude-sonnet-4-5';
const read = (path) => ({ name: 'read', input: { path } });

/** A driver script around a library, which is handed the job as JSON. */
const library = (script, { variant, needs, ...overrides } = {}) => ({
  wires: ['anthropic'],
  can: [],
  installed: () => !needs || existsSync(here(`peers/node_modules/${needs}`)),
  delegate: ({ description, prompt }) => ({ name: 'delegate', input: { description, prompt } }),
  read,
  launch: (job) => ({
    command: job.node,
    args: [here(`peers/${script}`)],
    env: { RIG_JOB: JSON.stringify({ ...job, model: MODEL, variant }), ANTHROPIC_API_KEY: 'test', DO_NOT_TRACK: '1' },
  }),
  ...overrides,
});

const PROVIDERS = {
  anthropic: (origin) => [`anthropic/${MODEL}`, { ANTHROPIC_BASE_URL: origin, ANTHROPIC_API_KEY: 'test' }],
  chat: (origin) => ['custom/mock', { CUSTOM_BASE_URL: `${origin}/v1` }],
  responses: (origin) => ['openai/gpt-6-sol', { OPENAI_BASE_URL: `${origin}/v1`, OPENAI_API_KEY: 'test' }],
  gemini: (origin) => ['google/gemini-3.8-flash', { GEMINI_BASE_URL: `${origin}/v1beta`, GEMINI_API_KEY: 'test' }],
  ollama: (origin) => ['ollama/mock', { OLLAMA_BASE_URL: origin }],
};

/** Limits are raised to the size of the job. Durability is the default. */
export function chatSettings({ wire, origin, parallel, window }) {
  const [model] = PROVIDERS[wire](origin);
  const provider = `providers.${model.split('/')[0]}`;
  return {
    model,
    permissions: 'full',
    'subagents.parallel': parallel,
    'subagents.total': 10_000,
    'subagents.modelCalls': 10_000,
    'subagents.toolCalls': 10_000,
    'budget.usd': 10_000,
    'budget.askAboveUsd': 10_000,
    ...(wire === 'ollama' && { [`${provider}.concurrency`]: parallel }),
    ...(window && { [`${provider}.contextWindow`]: window }),
  };
}

const coppice = {
  wires: Object.keys(PROVIDERS),
  can: ['resume', 'serve', 'nest'],
  installed: () => true,
  delegate: ({ description, prompt }) => ({ name: 'delegate', input: { description, prompt, agent: 'worker' } }),
  read,
  launch(job) {
    const sets = Object.entries(chatSettings(job)).flatMap((pair) => ['--set', pair.join('=')]);
    const run = job.resume ? ['run', '--resume'] : ['run', '--json', ...sets, job.prompt];
    const definition = `---\nname: worker\ndescription: Does one task.\n${job.allTools ? '' : 'tools: Read\n'}---\n`;
    return {
      command: job.node,
      args: [
        process.env.COPPICE_BIN ?? here('../../dist/coppice.cjs'),
        ...(job.serve ? ['serve', '--no-open', '--port', '0'] : run),
      ],
      env: { COPPICE_HOME: job.home, COPPICE_FIND_LOCAL: '0', ...PROVIDERS[job.wire](job.origin)[1] },
      files: { '.claude/agents/worker.md': `${definition}${job.agentPrompt}\n` },
    };
  },
};

export const harnesses = {
  coppice,
  pi: library('pi.mjs', { needs: '@earendil-works/pi-agent-core' }),
  'pi-durable': library('pi-durable.mjs', { needs: '@earendil-works/pi-durable', can: ['resume'] }),
  floor: library('floor.mjs', { wires: ['anthropic', 'chat'] }),
  'floor-warm': library('floor.mjs', { variant: 'warm' }),
};
