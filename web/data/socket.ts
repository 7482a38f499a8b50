import { type Frame, HEARTBEAT_MS, type Subscription, type Topic, type Update } from '../../src/protocol/api/stream.ts';
import { createStore } from '../ui/store.ts';
import { socketProtocols, tokenHeader } from './token.ts';

export type Connection = 'connecting' | 'live' | 'reconnecting' | 'signed_out';

interface Watcher {
  /** The change number up to which it has its topic. */
  cursor(): number;
  apply(update: Update, change: number): void;
}

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 4000;

export const connection = createStore<Connection>('connecting');

const watchers = new Map<Topic, Watcher>();
let socket: WebSocket | undefined;
let frames: Frame[] = [];
let retryMs = FIRST_RETRY_MS;
/** Fires when the socket has been silent for too long, or when it is time to open another. */
let timer: ReturnType<typeof setTimeout> | undefined;

function send(subscription: Subscription): void {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(subscription));
}

function applyFrames(): void {
  const due = frames;
  frames = [];
  for (const { change, updates } of due) {
    for (const update of updates) watchers.get(update.topic)?.apply(update, change);
  }
}

function after(ms: number, act: () => void): void {
  clearTimeout(timer);
  timer = setTimeout(act, ms);
}

function receive({ data }: MessageEvent<string>): void {
  after(HEARTBEAT_MS * 2.5, handleDisconnect);
  retryMs = FIRST_RETRY_MS;
  connection.setState('live');
  frames.push(JSON.parse(data));
  // A hidden page draws nothing, but its title and its notifications must keep up.
  if (document.hidden) applyFrames();
  else if (frames.length === 1) requestAnimationFrame(applyFrames);
}

/** Opens the socket now, unless it is open. */
export function reconnect(): void {
  if (socket) return;
  socket = new WebSocket(`${location.origin.replace('http', 'ws')}/api/stream`, socketProtocols());
  after(HEARTBEAT_MS, handleDisconnect);
  socket.onopen = () => {
    applyFrames();
    send({ watch: Object.fromEntries([...watchers].map(([topic, watcher]) => [topic, watcher.cursor()])) });
  };
  socket.onmessage = receive;
  socket.onclose = handleDisconnect;
}

function handleDisconnect(): void {
  if (socket) Object.assign(socket, { onopen: null, onmessage: null, onclose: null }).close();
  socket = undefined;
  if (connection.getState() !== 'signed_out') connection.setState('reconnecting');
  after(retryMs, reconnect);
  retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
  // A socket does not say why it was refused.
  fetch('/api/session', { headers: tokenHeader() }).then(
    ({ status }) => status === 401 && connection.setState('signed_out'),
    () => {},
  );
}

/** Follows a topic on the page's one socket, across reconnects, until the returned function is called. */
export function watch(topic: Topic, watcher: Watcher): () => void {
  if (!timer) reconnect();
  watchers.set(topic, watcher);
  send({ watch: { [topic]: watcher.cursor() } });
  return () => {
    watchers.delete(topic);
    send({ unwatch: [topic] });
  };
}

addEventListener('offline', () => socket && handleDisconnect());
addEventListener('online', reconnect);
document.addEventListener('visibilitychange', () => (document.hidden ? applyFrames() : reconnect()));
