import { Blocks } from 'lucide-react';
import { type FormEvent, useEffect, useState } from 'react';
import { MCP_STATE_NAMES, type McpServerView, type McpSignIn } from '../../src/protocol/api/mcp.ts';
import { dotted, plural } from '../../src/protocol/format.ts';
import { call, useQuery } from '../data/index.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button, buttonClass } from '../ui/Button.tsx';
import { Input } from '../ui/Input.tsx';
import { Empty } from '../ui/States.tsx';
import { Fault, Fetched, Group, Row } from './layout.tsx';
import { useEditor } from './scope.tsx';
import { useOutcome } from './useOutcome.ts';

const POLL_MS = 500;
const TONES = {
  ready: 'accent',
  not_started: 'neutral',
  needs_sign_in: 'attention',
  failed: 'danger',
  needs_trust: 'attention',
  off: 'neutral',
} as const;

const counted = (count: number | undefined, what: string): string | undefined =>
  count ? plural(count, what) : undefined;

function SigningIn({ signIn: { id, url }, onEnd }: { signIn: McpSignIn; onEnd(failure?: string): void }) {
  const { data } = useQuery('GET /mcp/sign-ins/:id', { id }, { pollMs: POLL_MS });
  const [address, setAddress] = useState('');
  const outcome = useOutcome();
  useEffect(() => {
    if (data && data.state !== 'waiting') onEnd(data.failure);
  }, [data, onEnd]);

  function paste(event: FormEvent): void {
    event.preventDefault();
    void outcome.run(() => call('POST /mcp/sign-ins/:id/address', { id, body: { address } }));
  }

  function cancel(): void {
    void outcome.run(() => call('DELETE /mcp/sign-ins/:id', { id }).finally(onEnd));
  }

  return (
    <div className="mt-1.5 flex flex-col gap-2.5">
      <div className="flex flex-wrap items-center gap-2">
        <a href={url} target="_blank" rel="noreferrer" className={buttonClass('primary')}>
          Continue at {new URL(url).hostname}
        </a>
        <Button variant="ghost" onClick={cancel}>
          Cancel
        </Button>
      </div>
      <p className="text-xs text-muted">
        If Coppice runs on another machine, you end at a page that does not load. Paste its address here.
      </p>
      <form onSubmit={paste} className="flex gap-2">
        <Input
          aria-label="Address after signing in"
          placeholder="http://127.0.0.1:…/callback?code=…"
          autoComplete="off"
          className="flex-1"
          value={address}
          onChange={({ target }) => setAddress(target.value)}
        />
        <Button type="submit" disabled={!address.trim()}>
          Finish
        </Button>
      </form>
      <Fault>{outcome.error}</Fault>
    </div>
  );
}

function ServerRow({ server, onChange }: { server: McpServerView; onChange(): void }) {
  const { name, source, role, state, reason, tools, prompts, signedIn } = server;
  const target = { name, query: { folder: useEditor().view.folder } };
  const [signIn, setSignIn] = useState<McpSignIn>();
  const [failure, setFailure] = useState<string>();
  const outcome = useOutcome();
  const act = (work: () => Promise<unknown>) => () => {
    setFailure(undefined);
    void outcome.run(() => work().finally(onChange));
  };
  const check = act(() => call('POST /mcp/servers/:name/check', target));
  const begin = act(async () => setSignIn(await call('POST /mcp/servers/:name/sign-in', target)));
  const signOut = act(() => call('DELETE /mcp/servers/:name/sign-in', target));

  function end(cause?: string): void {
    setSignIn(undefined);
    setFailure(cause);
    onChange();
  }

  const facts = [
    counted(tools, 'tool'),
    counted(prompts, 'prompt'),
    role && `only for ${role}`,
    signedIn && 'signed in',
  ];
  const offersSignIn = state === 'needs_sign_in' || signedIn === false;
  return (
    <Row
      label={name}
      wide
      badge={<Badge tone={TONES[state]}>{MCP_STATE_NAMES[state]}</Badge>}
      about={dotted(...facts, source)}
      below={
        <>
          {state !== 'needs_sign_in' && reason && <p className="text-xs text-soft wrap-anywhere">{reason}</p>}
          {signIn && <SigningIn signIn={signIn} onEnd={end} />}
          <Fault>{outcome.error ?? failure}</Fault>
        </>
      }
    >
      {state !== 'off' && state !== 'needs_trust' && !signIn && (
        <>
          <Button disabled={outcome.busy} onClick={check}>
            Check
          </Button>
          {(offersSignIn || signedIn) && (
            <Button
              variant={state === 'needs_sign_in' ? 'primary' : 'secondary'}
              disabled={outcome.busy}
              onClick={offersSignIn ? begin : signOut}
            >
              {offersSignIn ? 'Sign in' : 'Sign out'}
            </Button>
          )}
        </>
      )}
    </Row>
  );
}

export function McpServers() {
  const list = useQuery('GET /mcp/servers', { query: { folder: useEditor().view.folder } });
  return (
    <Fetched what="MCP servers" from={list}>
      {(servers) => (
        <Group
          title="Servers"
          about="From your files and the project's, as you wrote them for Coppice or for other tools."
        >
          {servers.map((server) => (
            <ServerRow key={`${server.source} ${server.name}`} server={server} onChange={list.retry} />
          ))}
          {servers.length === 0 && (
            <Empty icon={<Blocks />} title="No servers yet">
              Add them to <code className="font-mono text-xs">.mcp.json</code> in the project.
            </Empty>
          )}
        </Group>
      )}
    </Fetched>
  );
}
