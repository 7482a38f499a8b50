// Turns a prompt file and its arguments into what a model reads. Each command and each file passes the gate.

import { dirname, isAbsolute, join, resolve } from 'node:path';
import { listItems } from '../../../definitions/tool-lists.ts';
import { runCommand } from '../../../feature-kit/run-command.ts';
import { UserError } from '../../../protocol/errors.ts';
import { clip } from '../../../protocol/format.ts';
import type { Attachment, EntryOf, LoadedFile } from '../../../protocol/record.ts';
import type { CallContext, CommandUse, Expansion, Result, RuntimeTool } from '../../../runtime/index.ts';
import { statIfExists } from '../../../settings/files.ts';
import { type Locations, locate, userHome } from '../../../setup/places.ts';
import { hadOwnHooks, mentionedPaths } from '../../../setup/prompt-text.ts';
import { prepareFileAccess } from '../../../tools/files/place.ts';
import { read } from '../../../tools/files/read.ts';
import { glob } from '../../../tools/files/search.ts';
import { printedBy } from '../../../tools/shell/report.ts';
import { substitution } from './arguments.ts';
import { valueLines } from './document.ts';
import { shellWriter, splitAtCommands } from './inline.ts';
import { folderOf, needsConsent, type PromptFile, whole } from './prompt-file.ts';
import { readRules } from './rules.ts';
import { commandsAreOff, fileVariables, grantsOf, mayGrant } from './trust.ts';

const COMMAND_SECONDS = 120;
const MAX_ATTACHED = 20;
/** These exit with 1 when they only have nothing, or a difference, to report. */
const SEARCH = /(^|[|;&]\s*)(e?grep|fgrep|rg|find|diff|test|git (grep|diff))\s[^|;&]*$/;

/** Throws a UserError if the file may not be read, or a command that it needs has failed. */
export const expandFile = (file: PromptFile, use: CommandUse): Promise<Expansion> =>
  new Expander(whole(file), use).expand();

class Expander {
  readonly #where: Locations;
  /** What its steps may do while its text is being made. */
  #granted: LoadedFile;
  /** Those of the files that it attaches. */
  readonly #pictures: Attachment[] = [];

  constructor(
    private readonly file: PromptFile,
    private readonly use: CommandUse,
  ) {
    this.#where = locate(use.run.chat.services, use.run.chat.folder);
    this.#granted = { name: file.name, source: file.source, folder: file.place.plugin?.root ?? folderOf(file) };
  }

  async expand(): Promise<Expansion> {
    const { file } = this;
    if (file.isLinked) await this.#authorizeLink();
    const { fill, appended } = this.#substitution(this.use.args);
    const { allow, deny } = readRules(file, this.#substitution('').fill);
    const isTrusted = this.#checkTrust();
    if (isTrusted && allow.length > 0) this.#granted = { ...this.#granted, allow };

    const whyNotRun = !isTrusted ? 'the user has not trusted it' : commandsAreOff(this.#where) && 'they are turned off';
    let body = '';
    let prose = '';
    for (const [index, { kind, text }] of splitAtCommands(file.body, file.dialect).entries()) {
      const filled = kind === 'text' ? fill(text) : fill(text, shellWriter(text));
      if (kind === 'text') prose += filled;
      if (kind === 'text') body += filled;
      else if (whyNotRun) body += `[\`${filled}\` was not run: ${whyNotRun}]`;
      else body += await this.#run(filled, index);
    }
    const attached = await this.#attach(mentionedPaths(`${prose}\n${appended}`, file.dialect));
    const folder = folderOf(file);
    const { scope, base } = file.place;
    const hasHooks = file.fields.has('hooks') || hadOwnHooks(this.#where, file.source);
    const heading = folder && `Skill ${file.name}. Its relative paths start at ${folder}`;
    return {
      text: [heading, body, appended, ...attached].filter(Boolean).join('\n\n'),
      ...(this.#pictures.length > 0 && { attachments: this.#pictures }),
      loaded: [{ ...this.#granted, ...(deny.length > 0 && { deny }), ...(hasHooks && { hooks: { scope, base } }) }],
    };
  }

  #substitution(text: string) {
    const { file } = this;
    const { chat, agent, workspace } = this.use.run;
    const declared = file.fields.get('arguments');
    const names = listItems(declared ? valueLines(declared) : []).flatMap((item) => item.split(' '));
    const own = { CLAUDE_SESSION_ID: chat.id, CLAUDE_EFFORT: agent.effort ?? 'default' };
    const root = workspace.checkout?.overlays ? chat.folder : workspace.root;
    return substitution(file.dialect, file.body, { text, names, variables: { ...fileVariables(file, root), ...own } });
  }

  /** A link could lead to any file, so it is judged as a read of the place where it ends. */
  async #authorizeLink(): Promise<void> {
    const { run } = this.use;
    const { source: path } = this.file;
    async function prepare(context: CallContext, asks: boolean) {
      const { intent } = await prepareFileAccess('read', path, 'read', { ...context, workspace: run.chat.workspace });
      return { intent: asks ? intent : ({ ...intent, effect: 'read' } as const) };
    }
    const asks = needsConsent(this.#where, this.file);
    await run.tools.authorize((context) => prepare(context, asks), { path }, run.tools.context());
  }

  #checkTrust(): boolean {
    const { file } = this;
    const grants = grantsOf(this.#where, file);
    if (grants.length === 0 || mayGrant(this.#where, file, grants)) return true;
    const what = clip(grants.join(', '), 200);
    const text = `The ${file.kind} ${file.name} goes without what needs trust: ${what}. Check ${file.source}, then trust the folder in its settings or with --trust.`;
    this.use.run.append({ kind: 'note', text, warns: true });
    return false;
  }

  /** A durable step. What the gate refuses is its result too, so that the user sees it there. */
  #step(key: string, text: string, work: (context: CallContext) => Promise<Result>): Promise<EntryOf<'result'>> {
    const note = { text: clip(`${text}, for ${this.file.name}`, 200), loaded: [this.#granted] };
    return this.use.run.once(`${this.use.key} ${key}`, note, (context) =>
      work(context).catch((error) => {
        if (error instanceof UserError) return { text: error.message, error: true };
        throw error;
      }),
    );
  }

  async #run(command: string, index: number): Promise<string> {
    const { text, error, ran } = await this.#step(`run ${index}`, `Run ${command}`, (context) =>
      runCommand(command, context, { seconds: COMMAND_SECONDS }),
    );
    const foundNothing = ran?.exit === 1 && SEARCH.test(command);
    if (!error || foundNothing) return printedBy({ text, ran });
    // The other tools hand a failure to the model.
    if (this.file.dialect !== 'claude') return text;
    throw new UserError(
      `The ${this.file.kind} ${this.file.name} needs \`${command}\`, which failed: ${clip(text, 500)}`,
    );
  }

  /** A word that names no file, such as `@Override`, is left alone. */
  #locate(written: string): { path: string; isFolder: boolean } | undefined {
    const { file } = this;
    const { folder } = this.#where;
    const given = written.replace(/^~(?=\/)/, () => userHome(this.#where));
    const beside = isAbsolute(given) ? [] : [join(folderOf(file) ?? dirname(file.source), given)];
    for (const path of given.length > 250 || given === '/' ? [] : [given, ...beside]) {
      const stats = statIfExists(resolve(folder, path));
      // A path in the project stays relative, so that an agent in a checkout reads its own copy.
      if (stats) return { path: path.replace(`${folder}/`, ''), isFolder: stats.isDirectory() };
    }
    return undefined;
  }

  async #attach(written: string[]): Promise<string[]> {
    const found = new Map(written.flatMap((each) => this.#locate(each) ?? []).map((each) => [each.path, each]));
    const texts: string[] = [];
    for (const { path, isFolder } of [...found.values()].slice(0, MAX_ATTACHED)) {
      const [tool, input] = isFolder ? [glob, { pattern: '*', path }] : [read, { path }];
      const {
        text,
        error,
        attachments = [],
      } = await this.#step(`read ${path}`, `Read ${path}`, (context) =>
        context.run.tools.run(tool as RuntimeTool, input, context),
      );
      this.#pictures.push(...attachments);
      texts.push(
        error ? `${path} was not attached. ${text}` : `${isFolder ? 'Files in' : 'Contents of'} ${path}:\n${text}`,
      );
    }
    if (found.size > MAX_ATTACHED) texts.push(`Only the first ${MAX_ATTACHED} files are attached.`);
    return texts;
  }
}
