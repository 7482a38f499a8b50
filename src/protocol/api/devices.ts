import { json } from './parts.ts';
import type { Device, Pairing, Session } from './views.ts';

export const DEVICE_ROUTES = {
  'GET /session': { about: 'Where the server runs, and who is asking', returns: json<Session>() },
  'GET /devices': { about: 'Paired devices', returns: json<Device[]>() },
  'POST /devices/pairings': { about: 'A link that signs in one device', returns: json<Pairing>() },
  'DELETE /devices/:id': { about: "Revoke a device's access" },
};
