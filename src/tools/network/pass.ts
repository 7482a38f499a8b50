import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { parseHost } from '../../protocol/hosts.ts';
import type { HostJudge, MissedHost } from '../workspace.ts';
import { PROXY_PORT } from './listener.ts';

export const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '[::1]', '0.0.0.0'];
/** Yarn ignores the usual ones. */
const PROXY_VARIABLES = [
  'http_proxy',
  'https_proxy',
  'HTTP_PROXY',
  'HTTPS_PROXY',
  'YARN_HTTP_PROXY',
  'YARN_HTTPS_PROXY',
];
/** Where the user has set these, they name a proxy that the sandbox cannot reach. */
const RIVAL_VARIABLE = /^(all_|npm_config_(https?_)?)proxy$/i;
/** Else `npm test` would ask the user about npm's registry. */
const NO_UPDATE_CHECKS = { npm_config_update_notifier: 'false', PIP_DISABLE_PIP_VERSION_CHECK: '1' };
const MAX_MISSED = 10;

export interface NetworkRules {
  /** `sandbox.hosts`, which alone opens a local address. */
  hosts: string[];
  judge: HostJudge;
  /** Called once for each host that was not reached. */
  onMissed(missed: MissedHost): void;
}

/** One command's right to use its workspace's proxy. The token tells its connections from those of other commands. */
export class Pass {
  readonly token = randomUUID();
  readonly #closed = new AbortController();
  readonly #missed = new Set<string>();

  constructor(readonly rules: NetworkRules) {
    setMaxListeners(0, this.#closed.signal);
  }

  /** Aborts when the command has ended. */
  get signal(): AbortSignal {
    return this.#closed.signal;
  }

  variables(env: NodeJS.ProcessEnv): Record<string, string> {
    const address = `http://coppice:${this.token}@127.0.0.1:${PROXY_PORT}`;
    const names = [...PROXY_VARIABLES, ...Object.keys(env).filter((name) => RIVAL_VARIABLE.test(name))];
    // A loopback name that is listed may mean the user's machine, so the proxy decides. Any other means the workspace.
    const listed = this.rules.hosts.map((host) => parseHost(host)?.hostname);
    const own = LOOPBACK_NAMES.filter((name) => !listed.includes(name)).join();
    const direct = own.replace(/[[\]]/g, '');
    const proxies = Object.fromEntries(names.map((name) => [name, address]));
    return { ...NO_UPDATE_CHECKS, ...proxies, no_proxy: direct, NO_PROXY: direct };
  }

  miss(missed: MissedHost): void {
    if (this.signal.aborted || this.#missed.has(missed.host) || this.#missed.size >= MAX_MISSED) return;
    this.#missed.add(missed.host);
    this.rules.onMissed(missed);
  }

  close(): void {
    this.#closed.abort();
  }
}
