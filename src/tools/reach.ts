import type { ToolContext } from './types.ts';
import type { Reach } from './workspace.ts';

export const reachOf = ({ scratch, settings, rules }: ToolContext): Reach => ({
  scratch,
  read: settings.get('sandbox.read'),
  denyRead: settings.get('sandbox.denyRead'),
  deny: rules?.deny ?? settings.get('deny'),
});
