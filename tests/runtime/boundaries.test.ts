// Secrets are masked at three boundaries, so that a feature need not know of them.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { markProcess } from '../../src/tools/process-mark.ts';
import { afterFirstTurn } from '../review/support.ts';
import { setUp } from '../support/coppice.ts';
import { withWorkflow } from '../workflows/support.ts';
import { bash, FULL, openApp, storedBytes } from './driving.ts';

const SRC = join(import.meta.dirname, '../../src');
const SECRET = 'hidden-q7Zt59RwPc27';
const files = { '.env': `API_TOKEN=${SECRET}\n` };
const MASK = '[redacted:API_TOKEN]';

test('outside the boundaries, only these files mask, each for its reason', () => {
  const boundaries = ['app/input.ts', 'runtime/record/masked.ts', 'app/views.ts', 'history/views.ts'];
  const others = {
    'runtime/host/host.ts': 'shows drafts and running output, which are not stored',
    'tools/local/output.ts': 'cuts output, and spills it to a file',
    'tools/files/read.ts': 'cuts a file into pages',
    'tools/media/pdf.ts': 'cuts a page, and drops the picture of one that has a secret',
    'engines/transcript.ts': "cuts another vendor's results, and its words are as untrusted as output",
    'features/investigation/web/fetch.ts': 'cuts a page',
    'features/ship/programs.ts': "cuts git's output for an error",
    'features/mcp/host.ts': "cuts a server's errors, and writes its catalogue to a file",
  };
  const masking = readdirSync(SRC, { recursive: true }).filter(
    (file) => file.endsWith('.ts') && /edactor\b[^;]*\.mask\w*\(/.test(readFileSync(join(SRC, file), 'utf8')),
  );
  expect(masking.sort()).toEqual([...boundaries, ...Object.keys(others)].sort());
});

test('whatever a feature stores for a chat is masked, by whichever table', async () => {
  const coppice = await setUp({ files, agents: { ROOT: ['Done.'], KID: ['Done.'] } });
  const text = `Has ${SECRET}`;
  const seen = {};
  async function storeEverywhere(run) {
    const { chat, agent, children } = run;
    const { spans, processes } = chat.store;
    chat.store.records.append(agent.id, { kind: 'note', text });
    run.warnOnce(text);
    run.warnOnce(text);
    run.update({ latest: `${'x'.repeat(90)} ${SECRET}`, phases: [text], phasesBegun: [text] });
    seen.doing = await run.doing(text, async () => agent.doing);
    seen.latest = agent.latest;
    await run.waiting({ reason: 'children', detail: text }, run.committed());
    seen.detail = agent.detail;
    const span = spans.open({ chatId: chat.id, folder: chat.folder, agentId: agent.id, command: text });
    await run.committed();
    spans.update(span, { command: `${text} again` });
    seen.span = spans.inChat(chat.id)[0].command;
    const job = processes.add(chat.id, markProcess(process.pid), { agentId: agent.id, command: text, log: '' });
    processes.ended(job, 0);
    await chat.approvals.ask(run, text, { kind: 'question', question: text }, text);
    const plan = await children.planner((await chat.services.definitions(chat.folder)).agents, ['general']);
    const { agent: row, ...rest } = plan({ description: text, prompt: `KID ${SECRET}`, role: 'general' });
    await children.spawn({ ...rest, agent: { ...row, step: { key: 'a', phase: text } } }).ended;
    spans.close(span);
  }
  const hooks = (run) => ({
    start: () => storeEverywhere(run),
    end: (verdict) => ({ ...verdict, result: text, detail: text }),
  });
  const feature = { attach: (run) => (run.parent ? undefined : hooks(run)) };
  const live = openApp(coppice, { attended: false, features: [feature] });
  const commits = [];
  live.store.on('commit', (commit) => commits.push(JSON.stringify({ ...commit, agents: [...commit.agents] })));
  const { id } = await live.start();

  const masked = `Has ${MASK}`;
  expect(await live.settled()).toMatchObject({ state: 'completed', detail: masked, phases: [masked] });
  expect(seen).toEqual({
    latest: `${'x'.repeat(90)} [redacte…`,
    doing: masked,
    detail: masked,
    span: `${masked} again`,
  });
  expect(live.result('ROOT')).toBe(masked);
  expect(live.agent(masked).step.phase).toBe(masked);
  expect(live.store.processes.jobs(id)).toMatchObject([{ command: masked }]);
  expect(live.store.records.page(id).filter(({ warns }) => warns)).toMatchObject([{ text: masked }]);
  expect(
    commits.join() + storedBytes(coppice) + JSON.stringify(coppice.requests.map(({ body }) => body)),
  ).not.toContain('hidden-');
});

test("a secret in a workflow's phases, labels and commands is not stored, and its phase is noted once", async () => {
  const coppice = await withWorkflow(
    `export const meta = { phases: [{ title: 'Use ${SECRET}' }] };
     phase('Use ${SECRET}');
     await run(': ${SECRET}');
     await agent('ONE', { label: 'For ${SECRET}' });
     return agent('TWO ${SECRET}');`,
    { files },
  );
  const { code, stdout } = await coppice.run('/job', ...FULL).exited;
  expect([code, coppice.tasks()]).toEqual([0, ['ONE', `TWO ${MASK}`]]);
  const { store, agents } = openApp(coppice);
  const workflow = agents().find(({ phases }) => phases);
  expect(workflow.phasesBegun).toEqual([`Use ${MASK}`]);
  expect(store.records.page(workflow.id).filter(({ text }) => text?.startsWith('Phase'))).toHaveLength(1);
  expect(stdout + JSON.stringify(agents().map((agent) => [agent, store.records.page(agent.id)]))).not.toContain(
    'hidden-',
  );
});

test('views that do not come from the record are masked: a log that its job wrote by itself, a header, a review', async () => {
  const bench = await afterFirstTurn({
    files: { ...files, 'in.csv': `name,${SECRET}\na,b\n` },
    agents: { ROOT: [bash('true', { background: true }), bash('cut -d= -f2 .env > copy.txt'), 'Done.', 'Done.'] },
  });
  const [job] = await bench.api(`GET /chats/${bench.id}/jobs`);
  writeFileSync(job.log, SECRET);
  expect((await bench.api(`GET /chats/${bench.id}/jobs/${job.id}/log`)).text).toContain(MASK);
  expect((await bench.api('GET /csv-header?csv=in.csv')).columns).toEqual(['name', MASK]);
  expect((await bench.diff('copy.txt')).hunks[0].lines).toEqual([`+${MASK}`]);
  const comment = { path: 'copy.txt', side: 'new', line: 1, endLine: 1, text: `Not ${SECRET}` };
  expect(await bench.api(`POST ${bench.base}/comments`, comment)).toMatchObject({ text: `Not ${MASK}`, quote: [MASK] });
});
