import { neverWrites } from '../../protocol/agent.ts';
import type { Feature } from '../../runtime/index.ts';
import type { HostGate } from '../../tools/types.ts';

/** Judges the hosts that sandboxed commands connect to, and asks the user about new ones. */
export const network: Feature = {
  attach(run) {
    if (neverWrites(run.launch)) return undefined;
    let allowedLate: Set<string> | undefined;
    return {
      hostGate(command) {
        let gate: Promise<HostGate> | undefined;
        return {
          async judge(destination) {
            gate ??= import('./command-gate.ts').then(({ CommandGate }) => {
              allowedLate ??= new Set();
              return new CommandGate(run, command, allowedLate);
            });
            return (await gate).judge(destination);
          },
          close: async (exit) => (await gate)?.close(exit) ?? [],
        };
      },
    };
  },
};
