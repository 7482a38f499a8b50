import { expect, test } from 'vitest';
import { setUp } from '../support/coppice.ts';
import { serve } from '../support/server.ts';

test('servers that start together on a new home all open it and its search index', async () => {
  const coppice = await setUp();
  const servers = await Promise.all(Array.from({ length: 4 }, () => serve(coppice)));
  for (const { api } of servers) expect((await api('GET /traces?search=x')).hits).toEqual([]);
});
