import { expect, onTestFinished, test } from 'vitest';
import { dial, Link, Lost, listenForWorkers } from '../../src/features/pools/link.ts';

async function door() {
  const opened = await listenForWorkers('127.0.0.1', 0);
  onTestFinished(() => void opened.close());
  return opened;
}

test("a worker's ticket opens its own task, once, and no other", async () => {
  const { invite } = await door();
  const [mine, other] = [invite(), invite()];
  await expect(dial({ ...other.ticket, key: mine.ticket.key })).rejects.toThrow();
  const worker = new Link(await dial(mine.ticket), {});
  new Link(await mine.arrived, { files: async () => 'mine' });
  expect(await worker.ask('files')).toBe('mine');
  await expect(dial(mine.ticket)).rejects.toThrow();
  other.withdraw();
  await expect(dial(other.ticket)).rejects.toThrow();
  worker.close();
});

test('a link carries large bytes whole, and fails what is open when it closes', async () => {
  const { ticket, arrived } = (await door()).invite();
  const worker = new Link(await dial(ticket), { echo: async (bytes) => bytes, die: async () => worker.close() });
  const coppice = new Link(await arrived, {});
  const bytes = Buffer.alloc(5 << 20, 'abc');
  const [large, small] = await Promise.all([coppice.ask('echo', bytes), coppice.ask('echo', null)]);
  expect([large.equals(bytes), small]).toEqual([true, null]);
  await expect(coppice.ask('constructor')).rejects.toThrow('There is no call');
  await expect(coppice.ask('die')).rejects.toThrow(Lost);
});
