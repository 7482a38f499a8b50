// The flood through the server, with browsers watching. CPU and memory are the server's, start-up included.
import { chatSettings } from './harnesses.mjs';

export const watched = {
  needs: 'serve',
  params: { children: 100, browsers: 3, tokensPerSecond: 100, serve: true },
  reply(run, { role, id }) {
    if (id === 1) return { holdAfter: 0, release: run.watching };
    return role === 'child' && { pace: { tokensPerSecond: run.p.tokensPerSecond } };
  },
  async measure(run) {
    const link = () => /(http:\S+)\/\?token=(\w+)\s/.exec(run.tree.output);
    await run.until(link, () => 'the server printed no address');
    const [, origin, token] = link();
    let watching;
    run.watching = new Promise((resolve) => {
      watching = resolve;
    });
    const response = await fetch(`${origin}/api/chats`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: JSON.stringify({ text: run.job.prompt, settings: chatSettings(run.job) }),
    });
    const chat = await response.json();
    const browser = await (await import('../../tests/support/chromium.mjs')).launchBrowser();
    try {
      const pages = await Promise.all(Array.from({ length: run.p.browsers }, () => browser.newPage()));
      for (const page of pages) await page.goto(`${origin}/chats/${chat.id}?token=${token}`);
      const transcripts = pages.map((page) => page.getByRole('region', { name: 'Transcript' }));
      await Promise.all(transcripts.map((transcript) => transcript.waitFor()));
      watching();
      await Promise.all(transcripts.map((transcript) => transcript.getByText('RIG-DONE').waitFor({ timeout: 60_000 })));
      run.tree.interrupt();
      await run.finish({ anyExit: true });
      return { cpuS: run.tree.cpuS, peakRssMb: run.tree.peakRssMb };
    } finally {
      await browser.close();
    }
  },
};
