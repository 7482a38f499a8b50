/**
 * By chat, the servers of the editor that has it open, as an `mcp.json` would have them. Their entries may hold keys,
 * so they are never stored.
 */
export const lentServers = new Map<string, Record<string, unknown>>();
