import { resolve } from 'node:path';
import { resolveFolder } from '../../app/folders.ts';
import { findAgent } from '../find.ts';
import { commandLine } from '../invocation.ts';
import { EXIT, say } from '../output.ts';
import { withApp } from '../with-app.ts';

export function move(here: string, id: string, typed = '.'): Promise<number> {
  return withApp({ attended: false }, async (app) => {
    const { chat } = findAgent(app.store, here, id);
    const folder = await resolveFolder(resolve(here, typed), app.home);
    await app.move(chat.id, folder);
    const goOn = chat.state === 'completed' ? '' : ` To go on: ${commandLine('run', '--resume', chat.id)}`;
    say(`Chat ${chat.id} now works in ${folder}.${goOn}`);
    return EXIT.ok;
  });
}
