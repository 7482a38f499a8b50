import { createInterface } from 'node:readline';
import { openBrowser } from '../../../cli/browser.ts';
import { EXIT, print, printJson, say } from '../../../cli/output.ts';
import { printTable } from '../../../cli/text/columns.ts';
import { withApp } from '../../../cli/with-app.ts';
import { MCP_STATE_NAMES } from '../../../protocol/api/mcp.ts';
import { errorMessage } from '../../../protocol/errors.ts';
import { checkServers, signIn, signOut } from '../manage.ts';
import { viewServers } from '../survey.ts';

export async function list(folder: string, { json, check }: { json?: boolean; check?: boolean }): Promise<number> {
  const servers = await withApp({ attended: false }, async (app) => {
    if (check) await checkServers(app.services, folder);
    return viewServers(app.services, folder);
  });
  if (json) printJson({ servers });
  else if (servers.length === 0) print('No MCP servers are set up. Add them to .mcp.json.');
  else {
    const rows = servers.map(({ name, state, tools, source }) => [
      name,
      MCP_STATE_NAMES[state].toLowerCase(),
      String(tools ?? '-'),
      source.replace(`${folder}/`, ''),
    ]);
    printTable([['NAME', 'STATE', 'TOOLS', 'SOURCE'], ...rows]);
    for (const line of new Set(servers.flatMap(({ name, reason }) => (reason ? `${name}: ${reason}` : [])))) say(line);
  }
  return check && servers.some(({ state }) => state === 'failed' || state === 'needs_sign_in') ? EXIT.failed : EXIT.ok;
}

export const login = (folder: string, name: string, { open }: { open: boolean }): Promise<number> =>
  withApp({ attended: false }, async (app) => {
    const pending = await signIn(app.services, folder, name);
    print(`Sign in to ${name} at\n\n  ${pending.url}\n`);
    say('If your browser is on another machine, it ends at a page that does not load. Paste its address here.');
    if (open) openBrowser(pending.url);
    const input = createInterface({ input: process.stdin }).on('line', (line) => {
      try {
        if (line.trim()) pending.paste(line);
      } catch (error) {
        say(errorMessage(error));
      }
    });
    await pending.done.finally(() => input.close());
    const server = (await viewServers(app.services, folder)).find(
      (each) => each.name === name && each.signedIn !== undefined,
    );
    print(`Signed in to ${name}.`);
    if (server?.state === 'ready') return EXIT.ok;
    say(server?.reason ?? '');
    return EXIT.failed;
  });

export async function logout(folder: string, name: string): Promise<number> {
  await withApp({ attended: false }, (app) => signOut(app.services, folder, name));
  print(`Signed out of ${name}.`);
  return EXIT.ok;
}
