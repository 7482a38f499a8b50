import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import type { Namespace } from '../sandbox/namespace.ts';
import type { CheckoutLayout, PathRules, ResolvedPath, Zone } from '../workspace.ts';
import { includedConfigs } from './git-folders.ts';
import { spelledAsOnDisk } from './names.ts';
import { isFolder, isLinkFree, linkTarget, MAX_LINKS, movedPath, resolveLinks, within } from './paths.ts';

/** Under the user's home folder. */
const CREDENTIALS = `.ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .npmrc .pypirc .pgpass .vault-token
  .password-store .cargo/credentials .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json
  .config/gcloud .config/gh .config/glab-cli .config/op .config/rclone .config/git/credentials .config/github-copilot
  .cache/huggingface/token .local/share/keyrings .local/share/opencode/auth.json .claude/.credentials.json .claude.json
  .codex/auth.json .gemini/oauth_creds.json .coppice .mozilla .config/google-chrome .config/chromium .bash_history
  .zsh_history .config/temporalio Library/Keychains Library/Cookies`.split(/\s+/);

/** Package managers' settings there, whose tokens a command sees only through `sandbox.read`. */
export const REGISTRY_FILES =
  '.npmrc .yarnrc .yarnrc.yml .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .cargo/config.toml'.split(' ');

export const OWN_FILES = /(^|\/)\.(git|coppice)(\/|$)/i;
const MAX_PATH = 4096;

interface Region {
  path: string;
  zone: Zone;
}

/** Where a checkout's commands find the user's git folder once the checkout hides it. On disk it is an empty folder. */
export const repositoryView = (state: string): string => join(state, 'repository');

export interface Layout {
  root: string;
  home: string;
  userHome: string;
  checkout?: CheckoutLayout;
}

/**
 * Which zone each path is in, for file tools and the sandbox alike. The innermost region decides. Paths are as Coppice
 * has them on disk; where commands see a checkout at the project's own path, that is its `apparent` path.
 */
export class Zones {
  #fixed: Region[] | undefined;
  readonly #chatFolders = new Map<string, string>();

  constructor(
    readonly layout: Layout,
    private readonly namespace?: Namespace,
  ) {}

  /** The same zones, with the files of a checkout's overlays in view. */
  through(namespace: Namespace | undefined): Zones {
    return namespace && this.layout.checkout?.overlays?.length ? new Zones(this.layout, namespace) : this;
  }

  isInOverlay(path: string): boolean {
    return this.layout.checkout?.overlays?.some((overlay) => within(overlay.path, path)) ?? false;
  }

  /** Where this process can open a resolved path. */
  reachable(path: string): string {
    return this.namespace && this.isInOverlay(path) ? this.namespace.reach(path) : path;
  }

  /** What goes before a program that is to open a resolved path. */
  entering(path: string): string[] {
    return this.namespace && this.isInOverlay(path) ? this.namespace.enter({ loopback: false }) : [];
  }

  apparent(path: string): string {
    const { checkout } = this.layout;
    return (checkout?.overlays && movedPath(path, checkout.top, checkout.origin)) || path;
  }

  resolve(path: string): string {
    if (path.includes('\0') || path.length > MAX_PATH) {
      throw new UserError(`That is not a valid path: it is over ${MAX_PATH} characters, or has a NUL in it.`);
    }
    const absolute = this.#absolute(path);
    return this.layout.checkout?.overlays ? this.#resolveAsCommands(absolute) : resolveLinks(absolute);
  }

  #absolute(path: string): string {
    const { root, userHome } = this.layout;
    const expanded = path === '~' || path.startsWith('~/') ? userHome + path.slice(1) : path;
    // Not joined: `link/..` must mean what it means to the system.
    return isAbsolute(expanded) ? expanded : `${this.apparent(root)}/${expanded}`;
  }

  /** The system would follow a link to the project's path into the user's files, so each is followed here. */
  #resolveAsCommands(path: string): string {
    const onDisk = (apparent: string): string => this.#twinOf(apparent) ?? apparent;
    const names = path.split('/');
    let reached = '/';
    let followed = 0;
    while (names.length > 0) {
      const next = join(reached, names.shift() as string);
      const target = linkTarget(this.reachable(onDisk(next)));
      if (target === undefined) {
        reached = next;
        continue;
      }
      if (++followed > MAX_LINKS) throw new UserError(`${path} is a loop of symbolic links.`);
      if (isAbsolute(target)) reached = '/';
      names.unshift(...target.split('/'));
    }
    return onDisk(reached);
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
    const copied = checkout ? [checkout.top, ...checkout.borrowed.filter(isLinkFree)] : [];
    const regions = [
      ...this.#at('guarded', copied),
      ...this.#at('workspace', [root]),
      // /proc has every process's environment, and so the provider keys.
      ...this.#at('secret', [home, '/proc', ...CREDENTIALS.map((name) => `~/${name}`)]),
      // A plugin's skills name its own files and scripts.
      ...[join(home, 'plugins')].filter(isFolder).map((path): Region => ({ path, zone: 'shared' })),
    ];
    // Any of these may be a link, which must not open the folder that it leads to.
    const own = this.#at('guarded', ['.git/hooks', '.git/config', '~/.gitconfig', '~/.config/git']);
    own.push(...this.#at('guarded', includedConfigs(root, this.layout.userHome)));
    return [...regions, ...own.filter(({ path }) => this.findZone(path, regions) !== 'secret')];
  }

  #twinOf(path: string): string | undefined {
    const { checkout } = this.layout;
    return checkout && movedPath(path, checkout.origin, checkout.top);
  }

  /** Opens only what is otherwise `outside`, and never the user's own copy of a checkout's files or repository. */
  #writableRegions(folders: string[], fixed: Region[]): Region[] {
    if (folders.length === 0) return [];
    const { root, checkout } = this.layout;
    const given = folders.map((folder) => resolve(this.#absolute(folder))).filter((path) => path !== '/');
    // A command could put a link in the place of a folder that lies where it writes already.
    const open = [this.apparent(root), ...given];
    const outermost = given.filter((path) => !open.some((outer) => outer !== path && within(outer, path)));
    const usersOwn = checkout ? [checkout.origin, checkout.repository ?? checkout.origin] : [];
    const writable = this.#at('writable', outermost).filter(
      ({ path }) => this.findZone(path, fixed) === 'outside' && !usersOwn.some((folder) => within(folder, path)),
    );
    const { repository = '' } = checkout ?? {};
    const isExposed =
      repository && !this.#twinOf(repository) && this.findZone(dirname(repository), writable) === 'writable';
    return isExposed ? [...writable, { path: repository, zone: 'guarded' }] : writable;
  }

  /** Of two regions at one path, the later decides. */
  regions(reach: PathRules, { fresh = false } = {}): Region[] {
    const { root, home, checkout } = this.layout;
    if (fresh || !this.#fixed) this.#fixed = this.#fixedRegions();
    const scratch = this.scratch(reach);
    const writable = this.#writableRegions(reach.write ?? [], this.#fixed);
    const known = [...this.#fixed, ...writable];
    const opened = this.#at('shared', reach.read).filter(
      ({ path }) => !within(root, path) && !within(home, path) && this.findZone(path, known) !== 'writable',
    );
    const isInHome = (path: string) => path !== home && within(home, path);
    const setup = this.#at('shared', reach.readable ?? []).filter(
      ({ path }) => !within(root, path) && (isInHome(path) || this.findZone(path, known) === 'outside'),
    );
    const denied = this.#at('secret', reach.denyRead);
    // What is denied in the user's folder is denied in a copy of it.
    for (const { path } of [...denied]) {
      const inRepository = checkout?.repository && movedPath(path, checkout.repository, join(checkout.top, '.git'));
      const twin = inRepository || this.#twinOf(path);
      if (twin && twin !== checkout?.top) denied.push({ path: twin, zone: 'secret' });
    }
    const hiding = denied.filter(({ path }) => !within(path, root));
    const notHidden = (regions: Region[]): Region[] =>
      hiding.reduce((left, folder) => left.filter(({ path }) => !within(folder.path, path)), regions);
    return [
      ...notHidden(known),
      ...opened,
      ...notHidden(setup),
      { path: dirname(scratch), zone: within(home, scratch) ? 'guarded' : 'shared' },
      { path: scratch, zone: 'scratch' },
      ...denied,
    ];
  }

  /** The same rules, with no more folders to write and no credentials to read. */
  contained(reach: PathRules): PathRules {
    const withTokens = this.#at('secret', reach.read.length > 0 ? REGISTRY_FILES.map((name) => `~/${name}`) : []);
    const regions = [...this.regions({ ...reach, read: [] }), ...withTokens];
    const read = reach.read.filter((path) => this.findZone(this.resolve(path), regions) !== 'secret');
    return { ...reach, read, write: [] };
  }

  findZone(path: string, regions: Region[]): Zone {
    let inner: Region = { path: '', zone: 'outside' };
    for (const region of regions) {
      if (region.path.length >= inner.path.length && within(region.path, path)) inner = region;
    }
    const writable = inner.zone !== 'secret' && inner.zone !== 'scratch';
    return writable && OWN_FILES.test(path.slice(inner.path.length)) ? 'guarded' : inner.zone;
  }

  shown(path: string): string {
    const { root } = this.layout;
    return within(root, path) ? path.slice(root === '/' ? 1 : root.length + 1) || '.' : this.apparent(path);
  }

  locate(given: string, reach: PathRules): ResolvedPath {
    const path = this.resolve(given);
    const regions = this.regions(reach);
    const zone = this.findZone(path, regions);
    const { root, checkout } = this.layout;
    const open = [checkout?.top ?? root, dirname(this.scratch(reach)), ...(checkout?.borrowed ?? [])];
    const isOpened = zone === 'shared' || zone === 'writable';
    const inside = isOpened || open.some((folder) => within(folder, path));
    const place: ResolvedPath = { path, shown: this.shown(path), zone, inside, folder: !inside && isFolder(path) };
    const onDisk = zone === 'secret' ? path : spelledAsOnDisk(path);
    if (onDisk !== path) place.lookalike = this.shown(onDisk);
    const twin = (zone === 'outside' || zone === 'writable') && this.#twinOf(path);
    return twin ? { ...place, twin: { shown: this.shown(twin), exists: existsSync(twin) } } : place;
  }
}
