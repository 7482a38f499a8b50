import { PackageOpen } from 'lucide-react';
import { useState } from 'react';
import { dotted, formatTokens } from '../../src/protocol/format.ts';
import {
  byKind,
  countInForce,
  isWeakGuard,
  nameBesideGrants,
  type SetupItem,
  setupState,
  shownSource,
  totalTokens,
} from '../../src/protocol/setup.ts';
import { useQuery, useSession } from '../data/index.ts';
import { TrustNotice } from '../trust/TrustNotice.tsx';
import { Badge } from '../ui/Badge.tsx';
import { Input } from '../ui/Input.tsx';
import { Empty } from '../ui/States.tsx';
import { Fetched, Group, Row, ShowMore } from './layout.tsx';
import { useEditor } from './scope.tsx';

const FIRST_ROWS = 8;
const SEARCH_FROM = 15;
const BADGES = { 'in force': undefined, 'needs trust': 'Needs trust', off: 'Not in force' };

const tokensOf = (items: SetupItem[]): string | undefined =>
  totalTokens(items) > 0 ? `${formatTokens(totalTokens(items))} tokens` : undefined;

function ItemRow({ item, folder }: { item: SetupItem; folder: string }) {
  const { name, reason, when, grants, needsTrust } = item;
  const badge = BADGES[setupState(item)];
  const source = shownSource(item.source, folder);
  const tone = needsTrust ? 'attention' : isWeakGuard(item) ? 'danger' : 'neutral';
  return (
    <Row
      label={nameBesideGrants(item)}
      badge={badge && <Badge tone={tone}>{badge}</Badge>}
      about={dotted(source !== name && source, when)}
      below={
        <>
          {grants && grants !== name && (
            <code className="font-mono text-xs whitespace-pre-wrap text-soft wrap-anywhere">{grants}</code>
          )}
          {reason && <p className="text-xs text-soft wrap-anywhere">{reason}</p>}
        </>
      }
    >
      {item.tokens ? <span className="text-xs text-muted tabular-nums">{tokensOf([item])}</span> : undefined}
    </Row>
  );
}

/** What is not in force comes first, since that is what a user comes here to find. */
function Kind({ title, items, folder }: { title: string; items: SetupItem[]; folder: string }) {
  const [showsAll, setShowsAll] = useState(false);
  const isPlain = (item: SetupItem): number => Number(setupState(item) === 'in force');
  const shown = items.toSorted((a, b) => isPlain(a) - isPlain(b)).slice(0, showsAll ? undefined : FIRST_ROWS);
  return (
    <Group title={title} action={<span className="text-xs text-muted tabular-nums">{tokensOf(items)}</span>}>
      {shown.map((item) => (
        <ItemRow key={items.indexOf(item)} item={item} folder={folder} />
      ))}
      <ShowMore count={items.length - shown.length} onClick={() => setShowsAll(true)} />
    </Group>
  );
}

function Found({ items, folder }: { items: SetupItem[]; folder: string }) {
  const [search, setSearch] = useState('');
  if (items.length === 0) {
    return (
      <Empty icon={<PackageOpen />} title="Nothing found">
        Instructions, skills, hooks and the rest of a set-up for Claude Code, Codex, Cursor and others show up here.
      </Empty>
    );
  }
  const matches = ({ name, source }: SetupItem): boolean =>
    `${name} ${shownSource(source, folder)}`.toLowerCase().includes(search.trim().toLowerCase());
  const groups = byKind(items.filter(matches));
  return (
    <>
      <div className="flex flex-wrap items-center gap-x-6 gap-y-2">
        <p className="min-w-48 flex-1 text-soft wrap-anywhere">
          {countInForce(items)} in {folder}, adding about {formatTokens(totalTokens(items))} tokens to each request.
        </p>
        {items.length >= SEARCH_FROM && (
          <Input
            type="search"
            aria-label="Find in the set-up"
            placeholder="Find…"
            className="w-44"
            value={search}
            onChange={({ target }) => setSearch(target.value)}
          />
        )}
      </div>
      {groups.map((group) => (
        <Kind key={group.title} {...group} folder={folder} />
      ))}
      {groups.length === 0 && <Empty title="Nothing matches" />}
    </>
  );
}

/** All that Coppice found for a folder, the user's own files included. Without one, it is the server's folder. */
export function Setup() {
  const chosen = useEditor().view.folder;
  const served = useSession().data?.folder;
  const folder = chosen ?? served;
  const setup = useQuery('GET /setup', folder === undefined ? undefined : { query: { folder } });
  return (
    <Fetched what="set-up" from={setup}>
      {(found) => (
        <>
          <TrustNotice folder={folder ?? ''} setup={found} />
          <Found items={found.items} folder={folder ?? ''} />
        </>
      )}
    </Fetched>
  );
}
