// A program, built as dist/reaper.cjs. It ends the processes of an engine whose Coppice has been killed.
import { endProcesses } from '../tools/local/processes.ts';

void endProcesses(JSON.parse(process.argv[2] ?? ''), { watched: false });
