import { spawnSync } from 'node:child_process';
import { askLine } from '../../../cli/ask-line.ts';
import { run } from '../../../cli/commands/run.ts';
import { findAgent } from '../../../cli/find.ts';
import { follow, inTerminal, isAttended } from '../../../cli/follow/follow.ts';
import { commandLine } from '../../../cli/invocation.ts';
import { EXIT, painterFor, print } from '../../../cli/output.ts';
import { withApp } from '../../../cli/with-app.ts';
import { TEST_COMMAND, TIDY_TASK } from '../../../models/demo/shop.ts';
import { prepareDemo } from '../project.ts';

const paint = painterFor(process.stdout);
const heading = (text: string): unknown => process.stdout.write(`\n${paint('bold', text)}\n`);
const typed = (command: string): unknown => process.stdout.write(`\n${paint('cyan', `$ ${command}`)}\n`);

function shell(folder: string, command: string): void {
  typed(command);
  spawnSync(command, { cwd: folder, shell: true, stdio: ['ignore', 'inherit', 'inherit'] });
}

function coppice(folder: string, ...words: string[]): number {
  typed(`coppice ${words.join(' ')}`);
  const args = [process.argv[1] ?? '', '-C', folder, ...words];
  return spawnSync(process.execPath, args, { stdio: 'inherit' }).status ?? EXIT.failed;
}

/** Gives a reader time, and a way out. */
const wantsMore = async (): Promise<boolean> =>
  !inTerminal() || (await askLine('\nPress Enter to go on. ')) !== undefined;

/** Each part gives an exit code, and any but 0 ends the demo. */
const PARTS: ((folder: string) => Promise<number>)[] = [reviewOne, makeMistake, takeBack];

async function reviewOne(folder: string): Promise<number> {
  heading("2. Each sub-agent's work can be read, and undone, by itself. This one was sent back by its check.");
  const nickname = await withApp({ attended: false }, async ({ store }) => {
    const agents = store.agents.inChat(findAgent(store, folder, undefined).chat.id);
    return agents.find(({ name }) => name === 'Fix money')?.nickname;
  });
  if (!nickname) throw new Error('The demo needs sub-agents, and your settings or hooks have kept them from starting.');
  return coppice(folder, 'diff', nickname);
}

async function makeMistake(folder: string): Promise<number> {
  heading('3. The agent makes a mistake with a shell command, and meanwhile you edit a file of your own.');
  typed(`coppice run --resume "${TIDY_TASK}"`);
  const code = await run(folder, [TIDY_TASK], { resume: true });
  if (code) return code;
  shell(folder, 'echo "// My own note." >> src/cart.js');
  shell(folder, TEST_COMMAND);
  return EXIT.ok;
}

async function takeBack(folder: string): Promise<number> {
  heading("4. A rewind takes back the agent's turn, and keeps your edit.");
  const code = coppice(folder, 'rewind', '--turn', '2', '--yes');
  if (code) return code;
  shell(folder, `${TEST_COMMAND} && tail -n 1 src/cart.js`);
  heading(`The project stays in ${folder}.`);
  print(`To see this chat in the browser: ${commandLine('-C', folder)}`);
  return EXIT.ok;
}

/** Runs real commands, one after another, in a scratch project. Only the model is scripted. */
export async function demo(): Promise<number> {
  let { folder, code } = await withApp({ attended: isAttended({}) }, async (app) => {
    const chat = await prepareDemo(app);
    print('This demo runs offline in a scratch project. The model is a script, and everything else is real.');
    heading('1. Three sub-agents fix three bugs. Each has a private checkout, and a test that it must pass.');
    shell(chat.folder, TEST_COMMAND);
    typed(`coppice run "${chat.text}"`);
    return { folder: chat.folder, code: await follow(app, {}, { begin: async () => (await app.start(chat)).id }) };
  });
  for (const part of PARTS) {
    if (code || !(await wantsMore())) break;
    code = await part(folder);
  }
  return code;
}
