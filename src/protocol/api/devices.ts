import * as z from 'zod/mini';
import { flag, maybe, named, number, text, texts } from './parts.ts';
import type * as View from './views.ts';

const session = named<View.Session>('Session', z.object({ folder: text, owner: flag, remoteUrl: maybe(text) }));

const device = named<View.Device>('Device', z.object({ id: text, name: text, pairedAt: number, seenAt: number }));

const pairing = named<View.Pairing>('Pairing', z.object({ url: text, expiresAt: number, qr: texts }));

export const DEVICE_ROUTES = {
  'GET /session': { about: 'Where the server runs, and who is asking', returns: session },
  'GET /devices': { about: 'Paired devices', returns: z.array(device) },
  'POST /devices/pairings': { about: 'A link that signs in one device', returns: pairing },
  'DELETE /devices/:id': { about: "Revoke a device's access" },
};
