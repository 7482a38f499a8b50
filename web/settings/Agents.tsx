import { TriangleAlert } from 'lucide-react';
import { useState } from 'react';
import type { DefinitionList } from '../../src/protocol/api/views.ts';
import type { Problem } from '../../src/protocol/definition.ts';
import { modelOptions } from '../composer/choices.ts';
import { useModels, useQuery } from '../data/index.ts';
import { Input } from '../ui/Input.tsx';
import { Empty } from '../ui/States.tsx';
import { DefinitionRow } from './DefinitionRow.tsx';
import { Fetched, Group, ShowMore } from './layout.tsx';
import { useEditor } from './scope.tsx';

const FILTER_FROM = 8;
const ROWS_AT_ONCE = 30;
const FIRST_PROBLEMS = 3;
const PRECEDENCE =
  "A model that a task asks for comes first, then the chat's choice, the project's, the global one, the definition's, and last the parent's.";

function Problems({ problems }: { problems: Problem[] }) {
  const [all, setAll] = useState(false);
  const lines = problems.map(({ source, line, message }) => [line ? `${source}:${line}` : source, message]);
  return (
    <Group title="Problems" about="The other definitions are not affected.">
      {lines.slice(0, all ? undefined : FIRST_PROBLEMS).map(([place, message]) => (
        <div key={`${place} ${message}`} className="flex gap-2.5 px-4 py-3 wrap-anywhere">
          <TriangleAlert className="mt-0.5 text-attention" />
          <div className="min-w-0">
            <p>{message}</p>
            <p className="mt-0.5 font-mono text-xs text-muted">{place}</p>
          </div>
        </div>
      ))}
      {!all && <ShowMore count={lines.length - FIRST_PROBLEMS} onClick={() => setAll(true)} />}
    </Group>
  );
}

function Definitions({ agents, chatModel, problems }: DefinitionList) {
  const models = modelOptions(useModels(useEditor().view.folder).data?.models);
  const [filter, setFilter] = useState('');
  const [limit, setLimit] = useState(ROWS_AT_ONCE);
  const wanted = filter.trim().toLowerCase();
  const matches = agents.filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(wanted));
  return (
    <>
      {problems.length > 0 && <Problems problems={problems} />}
      <Group title="Definitions" about={chatModel ? `${PRECEDENCE} Shown for a chat on ${chatModel}.` : PRECEDENCE}>
        {agents.length >= FILTER_FROM && (
          <div className="flex px-4 py-3">
            <Input
              type="search"
              aria-label="Filter definitions"
              placeholder={`Filter ${agents.length} definitions…`}
              className="flex-1"
              value={filter}
              onChange={({ target }) => setFilter(target.value)}
            />
          </div>
        )}
        {matches.slice(0, limit).map((definition) => (
          <DefinitionRow key={definition.name} definition={definition} models={models} />
        ))}
        {matches.length === 0 && <Empty title="No definition matches" />}
        <ShowMore
          count={Math.min(matches.length - limit, ROWS_AT_ONCE)}
          onClick={() => setLimit(limit + ROWS_AT_ONCE)}
        />
      </Group>
      <p className="-mt-4 text-xs text-muted">
        Add your own in <code className="font-mono">.coppice/agents</code>. The agent files of Claude Code, OpenCode,
        Codex, Copilot, Gemini CLI, Cursor and pi load as they are.
      </p>
    </>
  );
}

export function Agents() {
  const list = useQuery('GET /definitions', { query: useEditor().place });
  return (
    <Fetched what="definitions" from={list}>
      {(definitions) => <Definitions {...definitions} />}
    </Fetched>
  );
}
