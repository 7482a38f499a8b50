// The token lives in this origin's storage, which a page on another port of the same host cannot read.
import { STREAM_PROTOCOL, TOKEN_HEADER, TOKEN_PROTOCOL } from '../../src/protocol/api/views.ts';

const KEY = 'coppice.token';

/** Read each time, so that signing in in one tab serves all. */
export const savedToken = (): string | null => localStorage.getItem(KEY);
export const saveToken = (token: string): void => localStorage.setItem(KEY, token);

/** The owner may have written a token of their own, with characters that no header or protocol name takes. */
const encodedToken = (): string => encodeURIComponent(savedToken() ?? '').replace(/[()]/g, escape);

export const tokenHeader = (): Record<string, string> => ({ [TOKEN_HEADER]: encodedToken() });
export const socketProtocols = (): string[] => [STREAM_PROTOCOL, TOKEN_PROTOCOL + encodedToken()];
