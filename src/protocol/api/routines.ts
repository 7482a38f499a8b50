import * as z from 'zod/mini';
import type { RoutineWithRuns } from '../routines.ts';
import type { Overrides } from '../settings.ts';
import { chat } from './chats.ts';
import { flag, maybe, named, number, outline, text } from './parts.ts';

const settings = z.record(text, z.unknown());
const fields = { name: text, prompt: text, schedule: maybe(text), timeZone: maybe(text), settings: maybe(settings) };

const routine = named<RoutineWithRuns>(
  'Routine',
  z.object({
    ...fields,
    id: text,
    folder: text,
    timeZone: text,
    settings: outline<Overrides>(settings),
    paused: flag,
    nextAt: maybe(number),
    problem: maybe(text),
    runs: z.array(z.intersection(chat, z.object({ unanswered: number }))),
  }),
);

export const ROUTINE_ROUTES = {
  'GET /routines': { about: 'The routines of all folders, each with its last 50 runs', returns: z.array(routine) },
  'POST /routines': {
    about: "Save a prompt as a routine, by default in the server's folder",
    body: z.strictObject({ ...fields, folder: maybe(text) }),
    returns: routine,
  },
  'PATCH /routines/:id': {
    about: 'Change or pause a routine. A blank `schedule` removes it',
    body: z.partial(z.strictObject({ ...fields, paused: flag })),
  },
  'DELETE /routines/:id': { about: 'Delete a routine. Its runs stay, as chats' },
  'POST /routines/:id/runs': { about: 'Run a routine now', returns: chat },
};
