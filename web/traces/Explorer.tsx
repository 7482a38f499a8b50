import { useNavigate, useSearch } from '@tanstack/react-router';
import { Search } from 'lucide-react';
import { useEffect, useMemo, useRef, useState } from 'react';
import { OUTCOMES } from '../../src/protocol/api/traces.ts';
import { useProjects, useQuery } from '../data/index.ts';
import { TopBar } from '../shell/TopBar.tsx';
import { Input } from '../ui/Input.tsx';
import { type Option, Select } from '../ui/Select.tsx';
import { Hits } from './Hits.tsx';
import { Stats } from './Stats.tsx';
import { DAY_MS } from './time.ts';

const PERIODS = [
  { value: '1', label: 'Last 24 hours' },
  { value: '7', label: 'Last 7 days' },
  { value: '30', label: 'Last 30 days' },
];
const ENDINGS = OUTCOMES.map((value) => ({ value, label: value.charAt(0).toUpperCase() + value.slice(1) }));
const named = (groups: { name: string }[] = []): Option[] => groups.map(({ name }) => ({ value: name, label: name }));

/** Every agent of every chat. The search and its filters are in the address. */
export function Explorer() {
  const navigate = useNavigate();
  const params = useSearch({ from: '/traces' });
  const { folder, role, model, days } = params;
  const set = (change: typeof params) => navigate({ to: '/traces', search: { ...params, ...change }, replace: true });
  // The router answers a moment late, which would move the caret.
  const [typed, setTyped] = useState(params.search ?? '');
  // A search may also come from the palette, while this page is open.
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (document.activeElement !== box.current) setTyped(params.search ?? '');
  }, [params.search]);
  const since = useMemo(
    () => (Number(days) > 0 ? Math.max(0, Math.round(Date.now() - Number(days) * DAY_MS)) : undefined),
    [days],
  );
  const filters = { folder, role, model, since, outcome: OUTCOMES.find((each) => each === params.outcome) };
  const all = useQuery('GET /traces/stats', { query: {} }).data;
  const stats = useQuery('GET /traces/stats', { query: filters }, { keepPrevious: true }).data;
  const projects = useProjects().data?.map(({ folder, name }) => ({ value: folder, label: name, hint: folder })) ?? [];
  const search = typed.trim() || undefined;

  const filter = (name: keyof typeof params, label: string, any: string, options: Option[]) => (
    <div className="flex max-w-56 shrink-0">
      <Select
        label={label}
        value={params[name] ?? ''}
        options={[{ value: '', label: any }, ...options]}
        onChange={(value) => set({ [name]: value })}
      />
    </div>
  );
  return (
    <div className="flex min-w-0 flex-1 flex-col">
      <TopBar>
        <h1 className="px-2 font-medium">Traces</h1>
      </TopBar>
      <div className="@container flex-1 overflow-y-auto [scrollbar-gutter:stable]">
        <div className="mx-auto flex max-w-248 flex-col gap-4 p-4">
          <search className="flex flex-col gap-2">
            <div className="relative flex items-center">
              <Search className="pointer-events-none absolute left-2.5 text-muted" />
              <Input
                ref={box}
                type="search"
                aria-label="Search all records"
                placeholder="Search all records"
                maxLength={200}
                className="flex-1 pl-8.5 [&::-webkit-search-cancel-button]:grayscale"
                value={typed}
                onChange={({ target }) => {
                  setTyped(target.value);
                  set({ search: target.value });
                }}
              />
            </div>
            <div className="-mx-4 flex gap-2 overflow-x-auto px-4 [scrollbar-width:none]">
              {filter('folder', 'Project', 'All projects', projects)}
              {filter('role', 'Definition', 'All definitions', named(all?.roles))}
              {filter('model', 'Model', 'All models', named(all?.models))}
              {filter('outcome', 'Outcome', 'Any outcome', ENDINGS)}
              {filter('days', 'Time', 'Any time', PERIODS)}
            </div>
          </search>
          {!search && stats && stats.roles.length > 0 && (
            <div className="grid items-start gap-3 @3xl:grid-cols-2">
              <Stats by="Definition" groups={stats.roles} />
              <Stats by="Model" groups={stats.models} />
            </div>
          )}
          <section aria-label="Agents" className="flex flex-col">
            <Hits query={{ ...filters, search }} />
          </section>
        </div>
      </div>
    </div>
  );
}
