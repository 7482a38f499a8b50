import { UserError } from '../protocol/errors.ts';
import type { Services } from '../runtime/index.ts';
import type { Files } from '../store/files.ts';
import { mapPaced } from '../time/pace.ts';
import type { FileEdit } from '../tools/checkout/index.ts';
import type { Redactor } from '../tools/secrets/redactor.ts';
import { isSecretFile } from '../tools/secrets/sources.ts';

type Content = Buffer | null | undefined;

/** The output boundary for a chat's files, whose versions are kept exact, and for what is made from them. */
export class FileViews {
  private constructor(private readonly redactor: Redactor) {}

  /**
   * First learns what a view of these chats' files must mask. The process may have run no chat, and a secret may have
   * outlived its file, as after `mv .env old.txt`.
   */
  static async open(services: Services, files: Files, folder: string, chatIds: string[]): Promise<FileViews> {
    try {
      // Some keys are known only from the settings, such as those in a provider's headers.
      services.models.providers(services.settings(folder, {}));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
    await services.redactor.scan(folder);
    const views = new FileViews(services.redactor);
    const edits = chatIds.flatMap((id) => files.inChat(id)).filter(({ path }) => isSecretFile(path));
    for (const { path, before, after } of await files.withContents(edits)) views.#learn(path, [before, after]);
    return views;
  }

  /** A secret that only one version names may stand in the others too. */
  #learn(path: string, versions: Content[]): void {
    for (const content of versions) this.redactor.learn(path, content ?? null);
  }

  /** Masks each file's patch. `edits` are what they were made from. */
  async patches<File extends { path: string; patch: string }>(files: File[], edits: FileEdit[] = []): Promise<File[]> {
    await mapPaced(edits, ({ path, before, after }) => this.#learn(path, [before, after]));
    return mapPaced(files, async (file) => ({
      ...file,
      patch: await this.redactor.maskLargePatch(file.path, file.patch),
    }));
  }

  /** Masks lines that come from these versions of a file, and gives as many back. */
  lines(lines: string[], path: string, versions: Content[]): Promise<string[]> {
    this.#learn(path, versions);
    return this.redactor.maskLines(lines);
  }

  /** What a program printed while it worked on the files. */
  output(printed: string, command = ''): string {
    return this.redactor.mask(command ? this.redactor.maskOutput(command, printed) : printed);
  }
}
