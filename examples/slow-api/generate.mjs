// Writes logs/ again: two hours of a made-up shop, with an incident. The same files come out every time.
import { mkdirSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';

const at = (clock) => Date.parse(`2026-03-14T${clock}Z`);
const [START, ROTATED, END] = ['09:00', '10:00', '11:00'].map(at);
const INCIDENT = { from: at('10:05'), to: at('10:35') };
const TIMEOUT_MS = 3000;
const ROUTES = [
  { route: '/orders', query: 'orders_by_customer', ms: 14 },
  { route: '/products', query: 'list_products', ms: 9 },
  { route: '/cart', query: 'cart_by_session', ms: 5 },
  { route: '/health' },
];

let seed = 314;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}
const around = (ms) => Math.round(ms * (0.6 + random() + random() ** 6));

const logs = { 'api.jsonl.1.gz': [], 'api.jsonl': [], 'database.log': [] };
for (let now = START; now < END; now += 4000 + Math.round(random() * 8000)) {
  const { route, query, ms } = ROUTES[Math.floor(random() * ROUTES.length)];
  const time = new Date(now).toISOString();
  const during = now >= INCIDENT.from && now < INCIDENT.to;
  // Without its index, one query scans the table, and the others wait for a connection behind it.
  const scans = during && query === 'orders_by_customer';
  const queryMs = query ? around(scans ? 1900 : ms) : 0;
  const waitMs = during && query ? around(220) : 0;
  if (query) {
    const outcome = scans ? 'level=warn msg="sequential scan on orders"' : 'level=info msg=query';
    logs['database.log'].push(`ts=${time} ${outcome} query=${query} duration_ms=${queryMs}`);
  }
  const duration_ms = Math.min(TIMEOUT_MS, around(18) + waitMs + queryMs);
  const [level, msg, status] = duration_ms < TIMEOUT_MS ? ['info', 'served', 200] : ['error', 'database timeout', 504];
  logs[now < ROTATED ? 'api.jsonl.1.gz' : 'api.jsonl'].push(
    JSON.stringify({ time, level, msg, route, status, duration_ms }),
  );
}
logs['deploys.log'] = [
  '2026-03-14 09:12:40 +0000 INFO deployed storefront 4.18.2',
  '2026-03-14 10:04:31 +0000 INFO deployed api 2.31.0',
  '2026-03-14 10:04:58 +0000 INFO migration 0142 dropped index orders_customer_idx',
  '2026-03-14 10:34:52 +0000 WARN rolled back migration 0142',
];

const folder = new URL('logs/', import.meta.url);
mkdirSync(folder, { recursive: true });
for (const [name, lines] of Object.entries(logs)) {
  const text = `${lines.join('\n')}\n`;
  writeFileSync(new URL(name, folder), name.endsWith('.gz') ? gzipSync(text) : text);
}
