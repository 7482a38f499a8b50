import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import type { PathRules, ResolvedPath, Zone } from '../workspace.ts';
import { isFolder, resolveLinks, within } from './paths.ts';

/** Under the user's home folder. */
const CREDENTIALS = `.ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .npmrc .pypirc .pgpass .vault-token
  .password-store .cargo/credentials .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json
  .config/gcloud .config/gh .config/glab-cli .config/op .config/rclone .config/git/credentials .config/github-copilot
  .cache/huggingface/token .local/share/keyrings .local/share/opencode/auth.json .claude/.credentials.json .claude.json
  .codex/auth.json .gemini/oauth_creds.json .coppice .mozilla .config/google-chrome .config/chromium .bash_history
  .zsh_history .config/temporalio Library/Keychains Library/Cookies`.split(/\s+/);

export const OWN_FILES = /(^|\/)\.(git|coppice)(\/|$)/i;
const MAX_PATH = 4096;

interface Region {
  path: string;
  zone: Zone;
}

export interface Layout {
  root: string;
  home: string;
  userHome: string;
  /**
   * For a private checkout: its top folder, the user's folder that it copies, those that it reads but must not change,
   * and where its git finds the user's objects.
   */
  checkout?: { top: string; origin: string; borrowed: string[]; objects?: string };
}

/** Which zone each path is in, for file tools and the sandbox alike. The innermost region decides. */
export class Zones {
  #fixed: Region[] | undefined;
  readonly #chatFolders = new Map<string, string>();

  constructor(readonly layout: Layout) {}

  resolve(path: string): string {
    if (path.includes('\0') || path.length > MAX_PATH) {
      throw new UserError(`That is not a valid path: it is over ${MAX_PATH} characters, or has a NUL in it.`);
    }
    const { root, userHome } = this.layout;
    const expanded = path === '~' || path.startsWith('~/') ? userHome + path.slice(1) : path;
    // Not joined: `link/..` must mean what it means to the system.
    return resolveLinks(isAbsolute(expanded) ? expanded : `${root}/${expanded}`);
  }

  scratch(reach: PathRules): string {
    const given = dirname(reach.scratch);
    const folder = this.#chatFolders.get(given) ?? resolveLinks(given);
    this.#chatFolders.set(given, folder);
    return join(folder, basename(reach.scratch));
  }

  #at(zone: Zone, paths: string[]): Region[] {
    return paths.map((path) => ({ path: this.resolve(path), zone }));
  }

  #fixedRegions(): Region[] {
    const { root, home, checkout } = this.layout;
    const copied = checkout ? [checkout.top, ...checkout.borrowed.filter((path) => resolveLinks(path) === path)] : [];
    const regions = [
      ...this.#at('guarded', copied),
      ...this.#at('workspace', [root]),
      // /proc has every process's environment, and so the provider keys.
      ...this.#at('secret', [home, '/proc', ...CREDENTIALS.map((name) => `~/${name}`)]),
    ];
    // Any of these may be a link, which must not open the folder that it leads to.
    const own = this.#at('guarded', ['.coppice', '.git/hooks', '.git/config', '~/.gitconfig', '~/.config/git']);
    return [...regions, ...own.filter(({ path }) => this.zoneOf(path, regions) !== 'secret')];
  }

  #twinOf(path: string): string | undefined {
    const { checkout } = this.layout;
    return checkout && within(checkout.origin, path) ? join(checkout.top, relative(checkout.origin, path)) : undefined;
  }

  /** Of two regions at one path, the later decides. */
  regions(reach: PathRules, { fresh = false } = {}): Region[] {
    const { root, home, checkout } = this.layout;
    if (fresh || !this.#fixed) this.#fixed = this.#fixedRegions();
    const scratch = this.scratch(reach);
    const opened = this.#at('shared', reach.read).filter(({ path }) => !within(root, path) && !within(home, path));
    const denied = this.#at('secret', reach.denyRead);
    // What is denied in the user's folder is denied in a copy of it.
    for (const { path } of [...denied]) {
      const twin = this.#twinOf(path);
      if (twin && twin !== checkout?.top) denied.push({ path: twin, zone: 'secret' });
    }
    const isDenied = (path: string) => denied.some((each) => within(each.path, path) && !within(each.path, root));
    return [
      ...this.#fixed.filter(({ path }) => !isDenied(path)),
      ...opened,
      { path: dirname(scratch), zone: within(home, scratch) ? 'guarded' : 'shared' },
      { path: scratch, zone: 'scratch' },
      ...denied,
    ];
  }

  zoneOf(path: string, regions: Region[]): Zone {
    let inner: Region = { path: '', zone: 'outside' };
    for (const region of regions) {
      if (region.path.length >= inner.path.length && within(region.path, path)) inner = region;
    }
    const writable = inner.zone !== 'secret' && inner.zone !== 'scratch';
    return writable && OWN_FILES.test(path.slice(inner.path.length)) ? 'guarded' : inner.zone;
  }

  shown(path: string): string {
    const { root } = this.layout;
    return within(root, path) ? path.slice(root === '/' ? 1 : root.length + 1) || '.' : path;
  }

  locate(given: string, reach: PathRules): ResolvedPath {
    const path = this.resolve(given);
    const regions = this.regions(reach);
    const zone = this.zoneOf(path, regions);
    const { root, checkout } = this.layout;
    const open = [checkout?.top ?? root, dirname(this.scratch(reach)), ...(checkout?.borrowed ?? [])];
    const inside = zone === 'shared' || open.some((folder) => within(folder, path));
    const place = { path, shown: this.shown(path), zone, inside, folder: !inside && isFolder(path) };
    const twin = zone === 'outside' && this.#twinOf(path);
    return twin ? { ...place, twin: { shown: this.shown(twin), exists: existsSync(twin) } } : place;
  }
}
