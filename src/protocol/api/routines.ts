import * as z from 'zod/mini';
import type { Chat } from '../chat.ts';
import type { RoutineFields, RoutineWithRuns } from '../routines.ts';
import { type FieldsOf, json } from './parts.ts';
import { overrides } from './settings.ts';

const fields = {
  name: z.string(),
  prompt: z.string(),
  schedule: z.optional(z.string()),
  timeZone: z.optional(z.string()),
  settings: z.optional(overrides),
} satisfies FieldsOf<Omit<RoutineFields, 'paused'>>;

export const ROUTINE_ROUTES = {
  'GET /routines': {
    about: 'The routines of all folders, each with its last 50 runs',
    returns: json<RoutineWithRuns[]>(),
  },
  'POST /routines': {
    about: "Save a prompt as a routine, by default in the server's folder",
    body: z.strictObject({ ...fields, folder: z.optional(z.string()) }),
    returns: json<RoutineWithRuns>(),
  },
  'PATCH /routines/:id': {
    about: 'Change or pause a routine. A blank `schedule` removes it',
    body: z.partial(z.strictObject({ ...fields, paused: z.boolean() })),
  },
  'DELETE /routines/:id': { about: 'Delete a routine. Its runs stay, as chats' },
  'POST /routines/:id/runs': { about: 'Run a routine now', returns: json<Chat>() },
};
