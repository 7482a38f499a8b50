import { encode } from 'uqr';
import { UserError } from '../../protocol/errors.ts';
import type { Identity } from '../access/credentials.ts';
import type { Site } from '../context.ts';
import { HttpError } from '../errors.ts';
import type { Handlers } from '../router.ts';

function requireOwner({ device }: Identity): void {
  if (device) throw new HttpError('A paired device cannot pair or revoke others.', 'forbidden');
}

export function deviceRoutes({ folder, addresses, credentials }: Site) {
  return {
    'GET /session': (_, { device }) => ({ folder, owner: !device, remoteUrl: addresses.remote }),
    'GET /devices': () => credentials.devices(),
    'POST /devices/pairings': (_, caller) => {
      requireOwner(caller);
      if (!addresses.remote) {
        throw new UserError('Only this computer can reach Coppice. Start it with --host or --public-url.', 'conflict');
      }
      const { code, expiresAt } = credentials.invite('device');
      const url = `${addresses.remote}/?token=${code}`;
      return { url, expiresAt, qr: encode(url, { border: 0 }).data.map((row) => row.map(Number).join('')) };
    },
    'DELETE /devices/:id': ({ id }, caller) => {
      requireOwner(caller);
      credentials.revoke(id);
    },
  } satisfies Partial<Handlers>;
}
