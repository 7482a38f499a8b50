import { clip } from '../../protocol/format.ts';
import { commandLine } from '../invocation.ts';
import { EXIT, printJson, say } from '../output.ts';
import { formatTime, printTable } from '../text/columns.ts';
import { withStore } from '../with-store.ts';

export function list(here: string, { all, limit, json }: { all?: boolean; limit?: number; json?: boolean }): number {
  const chats = withStore((store) => store.chats.list({ folder: all ? undefined : here, limit }));
  if (json) {
    printJson(
      chats.map(({ id, title, state, asking, folder, createdAt, updatedAt, starter }) => {
        return { id, title, state, asking, folder, createdAt, updatedAt, starter };
      }),
    );
  } else if (chats.length) {
    const rows = chats.map(({ id, title, state, asking, folder, updatedAt, starter }) => {
      const by = starter ? ` (${starter.kind === 'routine' ? 'routine' : `started by ${starter.id}`})` : '';
      return [
        id,
        asking ? `${state}, asks you` : state,
        formatTime(updatedAt),
        clip(title, 60) + by,
        all ? folder : '',
      ];
    });
    printTable([['ID', 'STATE', 'UPDATED', 'TITLE', all ? 'FOLDER' : ''], ...rows]);
  } else {
    say(`No chats ${all ? '' : `in ${here} `}yet. Start one with: ${commandLine('run', 'your task')}`);
  }
  return EXIT.ok;
}
