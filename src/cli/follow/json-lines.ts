import { doneEvent, EventMapper } from '../../protocol/events.ts';
import { flushed, toJson } from '../output.ts';
import { BACKLOG_BYTES, type View } from './view.ts';

/** For `--json`: one event a line. */
export function jsonLines(): View {
  const { stdout } = process;
  const events = new EventMapper();
  return {
    update(update) {
      let lines = '';
      for (const event of events.map(update)) lines += `${toJson(event)}\n`;
      if (lines) stdout.write(lines);
      return stdout.writableLength > BACKLOG_BYTES ? flushed(stdout) : undefined;
    },
    end({ agent, result = '', usage, code }) {
      stdout.write(`${toJson({ ...doneEvent(agent, result, usage), exitCode: code })}\n`);
    },
  };
}
