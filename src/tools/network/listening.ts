import { endianness } from 'node:os';
import { readProc } from '../local/process-tree.ts';

export interface ListeningSocket {
  /** An address at which it answers. */
  address: string;
  port: number;
  inode: string;
}

/** The local address and port, the state LISTEN, and the inode. */
const ROW = /^ *\d+: (\w+):(\w+) \S+ 0A(?: +\S+){5} +(\d+)/gm;

/** Linux prints an address as words of four bytes, each in the machine's own order. */
function readAddress(hex: string): string {
  const bytes = Buffer.from(hex, 'hex');
  if (endianness() === 'LE') bytes.swap32();
  const isAny = bytes.every((byte) => byte === 0);
  if (bytes.length === 4) return isAny ? '127.0.0.1' : bytes.join('.');
  return isAny ? '::1' : bytes.toString('hex').replace(/.{4}(?!$)/g, '$&:');
}

/** All that listens in the network that this process is in. */
export function listeningSockets(pid: number): ListeningSocket[] {
  const rows = (readProc(pid, 'net/tcp') + readProc(pid, 'net/tcp6')).matchAll(ROW);
  return [...rows].map(([, address = '', port = '', inode = '']) => ({
    address: readAddress(address),
    port: Number.parseInt(port, 16),
    inode,
  }));
}
