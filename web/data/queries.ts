import { useEffect, useMemo, useRef } from 'react';
import type { Input, Output, RouteName } from '../../src/protocol/api/routes.ts';
import type { SettingsView } from '../../src/protocol/api/views.ts';
import { messageOf } from '../../src/protocol/errors.ts';
import type { SettingKey, SettingValues } from '../../src/protocol/settings.ts';
import { createStore, useStore } from '../ui/store.ts';
import { useKept } from '../ui/useKept.ts';
import { Family, NONE, shared } from './cache.ts';
import { useChats } from './chats.ts';
import { call } from './client.ts';
import { connection } from './socket.ts';
import { useAgent, useSteadyChat } from './trees.ts';

export interface Loaded<Data> {
  data?: Data;
  error?: string;
  retry(): Promise<void>;
}

const KEEP_MS = 5000;

/** The answer to one GET, shared by all who ask it. Old data stays on show while new is fetched. */
class Query {
  readonly state = createStore<{ data?: unknown; error?: string }>({});
  used = false;
  #asked = 0;
  #answered = 0;

  constructor(private readonly key: string) {}

  retain = shared(() => {
    this.used = true;
    this.load();
    return () => {
      this.used = false;
      this.state.set({});
    };
  }, KEEP_MS);

  load = async (): Promise<void> => {
    const turn = ++this.#asked;
    const [route, input] = JSON.parse(this.key);
    const state = await call(route, input).then(
      (data) => ({ data }),
      (error) => ({ data: this.state.get().data, error: messageOf(error) }),
    );
    // An answer is dropped only once a later one has come. Else, with questions that come faster than answers, none would show.
    if (turn < this.#answered) return;
    this.#answered = turn;
    this.state.set(state);
  };
}

const queries = new Family((key) => new Query(key));

const reloadWhere = (wanted: (key: string) => boolean) =>
  Promise.all([...queries].filter(([key, query]) => query.used && wanted(key)).map(([, query]) => query.load()));

const isSettings = (key: string): boolean => key.startsWith('["GET /settings"');

/** Fetches again whatever is on show, but for entries, which never change. It waits only for the settings. */
export async function refresh(): Promise<void> {
  // A model server that hangs must not hold up a form.
  reloadWhere((key) => !isSettings(key) && !key.startsWith('["GET /entries/'));
  await reloadWhere(isSettings);
}

// Settings and definitions are files, which the user may have edited meanwhile.
addEventListener('focus', refresh);
connection.subscribe(() => connection.get() === 'live' && refresh());

/** Any GET route. Without `input` it asks nothing; when `version` changes it asks again. */
export function useQuery<Name extends RouteName & `GET ${string}`>(
  route: Name,
  input: Input<Name> | undefined,
  version?: unknown,
): Loaded<Output<Name>> {
  const query = queries.at(JSON.stringify([route, input]));
  const wanted = input !== undefined;
  useEffect(() => (wanted ? query.retain() : undefined), [query, wanted]);
  const asked = useRef(version);
  useEffect(() => {
    if (wanted && asked.current !== version) query.load();
    asked.current = version;
  }, [query, wanted, version]);
  const state = useStore(query.state);
  return useMemo(() => ({ ...state, retry: query.load }) as Loaded<Output<Name>>, [state, query]);
}

export const useSession = () => useQuery('GET /session', {});
export const useModels = (folder?: string) => useQuery('GET /models', { query: { folder } });
export const useProviders = (folder?: string) => useQuery('GET /providers', { query: { folder } });
export const useEntry = (id?: number) => useQuery('GET /entries/:id', id ? { id: String(id) } : undefined);

export function useProjects(): Loaded<Output<'GET /projects'>> {
  return useQuery('GET /projects', {}, new Set(useChats().chats.map((chat) => chat.folder)).size);
}

export function useAgentDetails(id: string | undefined): Loaded<Output<'GET /agents/:id'>> {
  return useQuery('GET /agents/:id', id ? { id } : undefined, useAgent(id)?.ending);
}

export function useSettings({ folder, chat }: { folder?: string; chat?: string }): Loaded<SettingsView> {
  return useQuery('GET /settings', { query: { folder, chat } }, JSON.stringify(useSteadyChat(chat)?.settings));
}

export const settingValue = <Key extends SettingKey>(view: SettingsView | undefined, key: Key) =>
  view?.values[key]?.value as SettingValues[Key] | undefined;

/** Asks again `ms` after each answer, so that a slow one is never overtaken. A hidden page asks nothing. */
export function usePoll(retry: () => Promise<void>, ms: number | false): void {
  useEffect(() => {
    if (!ms) return;
    let wanted = true;
    const next = () =>
      setTimeout(async () => {
        if (!document.hidden) await retry();
        if (wanted) timer = next();
      }, ms);
    let timer = next();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [retry, ms]);
}

/** The matching paths; none while `search` is undefined. The last stay until the next arrive, so a list does not blink. */
export function useFileSearch(folder: string | undefined, search: string | undefined): string[] {
  const { data } = useQuery('GET /projects/files', search === undefined ? undefined : { query: { folder, search } });
  return useKept(search === undefined ? NONE : data) ?? NONE;
}

const LOG_POLL_MS = 1000;

/** The end of a background command's output. */
export function useJobLog(job: { chatId: string; id: number; endedAt?: number }) {
  const log = useQuery('GET /chats/:id/jobs/:job/log', { id: job.chatId, job: String(job.id) }, job.endedAt);
  usePoll(log.retry, !job.endedAt && LOG_POLL_MS);
  return log;
}
