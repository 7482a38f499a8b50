import { execFileSync } from 'node:child_process';
import { version } from '../../../package.json';
import type { App } from '../../app/types.ts';
import { errorMessage } from '../../protocol/errors.ts';
import { formatCost, plural } from '../../protocol/format.ts';
import type { Settings } from '../../protocol/settings.ts';
import { awaitingTrust, countKinds, describeGuard, isWeakGuard } from '../../protocol/setup.ts';
import { describeWorker } from '../../protocol/workers.ts';
import { coppiceHome, projectFile } from '../../settings/home.ts';
import { findUnknownNames } from '../../settings/names.ts';
import { overlayStatus, sandboxStatus } from '../../tools/sandbox/probe.ts';
import { describeUnaccepted } from '../chat-flags.ts';
import { commandLine } from '../invocation.ts';
import { EXIT, printJson } from '../output.ts';
import { printTable } from '../text/columns.ts';
import { withApp } from '../with-app.ts';
import { describeProblem } from './agents.ts';

interface Check {
  name: string;
  status: 'ok' | 'warning' | 'failed';
  detail: string;
}

interface Flags {
  json?: boolean;
  live?: boolean;
  model?: string;
}

/** `look` gives what it found, or throws what is wrong. */
async function check(
  name: string,
  look: () => string | Promise<string>,
  bad: Check['status'] = 'failed',
): Promise<Check> {
  try {
    return { name, status: 'ok', detail: await look() };
  } catch (error) {
    return { name, status: bad, detail: errorMessage(error) };
  }
}

function programVersion(program: string, fix: string): string {
  try {
    const printed = execFileSync(program, ['--version'], { encoding: 'utf8', timeout: 10_000, stdio: 'pipe' });
    return /\d+\.\d+[\d.]*/.exec(printed)?.[0] ?? 'found';
  } catch {
    throw new Error(`It does not run. ${fix}`);
  }
}

async function checkSandbox(): Promise<string> {
  const { available, advice = '' } = await sandboxStatus(process.env);
  if (!available) throw new Error(`There is none, so commands need approval. ${advice}`);
  const lasting = await overlayStatus(process.env, coppiceHome(process.env));
  if (lasting.available) return 'works';
  const lacks = 'checkouts have a path of their own and copy their dependencies';
  throw new Error(`It confines commands, but ${lacks}. ${lasting.advice}`);
}

async function checkApp(app: App, folder: string, flags: Flags): Promise<Check[]> {
  const data = await check('data', () => {
    const [problem] = app.store.db.problems();
    if (problem) throw new Error(`The database in ${app.home} is damaged: ${problem}. Restore it from a backup.`);
    return app.home;
  });
  const valid = await check(
    'settings',
    () => `valid; this folder is ${app.settings(folder).trusted ? '' : 'not '}trusted`,
  );
  if (valid.status !== 'ok') return [data, valid];

  const settings = app.settings(folder);
  const warnings = (await app.definitions(folder)).problems.map((problem): Check => {
    return { name: 'definition', status: 'warning', detail: describeProblem(problem) };
  });
  for (const problem of await findUnknownNames(app, folder)) {
    warnings.push({ name: 'setting', status: 'warning', detail: describeProblem(problem) });
  }
  const items = await app.survey(folder, { brief: true });
  for (const guard of items.filter(isWeakGuard)) {
    warnings.push({ name: 'guard', status: 'warning', detail: describeGuard(guard, folder) });
  }
  const waiting = awaitingTrust(items).filter(({ source }) => source !== projectFile(folder));
  if (waiting.length > 0) {
    const detail = `Waiting for your trust: ${countKinds(waiting)}. \`${commandLine('setup')}\` lists them.`;
    warnings.unshift({ name: 'trust', status: 'warning', detail });
  }
  if (settings.heldBack.length) {
    warnings.unshift({ name: 'trust', status: 'warning', detail: describeUnaccepted(settings) });
  }
  if (settings.ignored.length && !settings.trusted) {
    const detail = `${settings.ignored.join(', ')} ignored until you run \`${commandLine('config', 'trust')}\``;
    warnings.unshift({ name: 'trust', status: 'warning', detail });
  }
  const connected = app.models.providers(settings).filter(({ connected, engine }) => connected && !engine);
  const providers = connected.map(({ name }) =>
    check(
      `provider ${name}`,
      async () => `answers, with ${plural((await app.models.discover(name, settings)).length, 'model')}`,
    ),
  );
  const model = checkModel(app, settings, flags);
  const workers = settings.get('workers.temporal') ? checkWorkers(app, settings) : [];
  return [data, valid, ...warnings, ...(await Promise.all([...providers, model, workers])).flat()];
}

async function checkModel({ models }: App, settings: Settings, { live, model: name }: Flags): Promise<Check[]> {
  try {
    const model = name ? models.resolve(name, settings) : await models.preferred(settings);
    const found: Check = { name: 'model', status: 'ok', detail: model.ref };
    if (!live) return [found];
    if (model.engine || model.provider === 'demo')
      return [
        found,
        { name: 'live', status: 'warning', detail: 'Coppice makes no requests of its own for this model.' },
      ];
    const { findings, usage } = await (await import('../../models/live-check.ts')).checkLive(models, model, settings);
    const cost = [plural(usage.modelCalls, 'request'), formatCost(usage)].filter(Boolean).join(', ');
    const all: Check[] = [...findings, { name: 'cost', status: 'ok', detail: cost }];
    return [found, ...all.map((each) => ({ ...each, name: `live ${each.name}` }))];
  } catch (error) {
    return [{ name: 'model', status: 'failed', detail: errorMessage(error) }];
  }
}

async function checkWorkers(app: App, settings: Settings): Promise<Check[]> {
  try {
    const workers = await app.workers(settings);
    const detail = `answers, with ${plural(workers.length, 'worker')}`;
    const each = workers.map((worker): Check => {
      const name = `worker ${worker.name}`;
      const detail = describeWorker(worker);
      if (worker.version === version) return { name, status: 'ok', detail };
      return { name, status: 'warning', detail: `${detail}, so it takes no tasks from ${version}` };
    });
    return [{ name: 'temporal', status: workers.length > 0 ? 'ok' : 'warning', detail }, ...each];
  } catch (error) {
    return [{ name: 'temporal', status: 'failed', detail: errorMessage(error) }];
  }
}

export async function doctor(folder: string, flags: Flags): Promise<number> {
  const programs = await Promise.all([
    check('node', () => process.versions.node),
    check('bash', () => programVersion('bash', 'Install it, so that agents can run commands.')),
    check('ripgrep', async () => programVersion((await import('@vscode/ripgrep')).rgPath, 'Install Coppice again.')),
    check('sandbox', checkSandbox, 'warning'),
    check('git', () => programVersion('git', 'Install it to work in repositories.'), 'warning'),
  ]);
  const rest = await withApp({ attended: false }, async (app) =>
    app.views.report(await checkApp(app, folder, flags)),
  ).catch((error): Check[] => [{ name: 'data', status: 'failed', detail: errorMessage(error) }]);
  const checks = [...programs, ...rest];
  if (flags.json) printJson({ checks });
  else printTable(checks.map(({ name, status, detail }) => [status, name, detail]));
  return checks.some(({ status }) => status === 'failed') ? EXIT.failed : EXIT.ok;
}
