import { createApp } from '../app/app.ts';
import type { App } from '../app/types.ts';
import { keepHeapSmall } from './heap.ts';

/** Opens Coppice for the length of one command. */
export async function withApp<Value>(attended: boolean, use: (app: App) => Promise<Value>): Promise<Value> {
  const app = createApp({ env: process.env, kind: 'run', attended });
  keepHeapSmall(app.store);
  try {
    return await use(app);
  } finally {
    await app.close();
  }
}
