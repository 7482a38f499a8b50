import type { ToolContext } from './types.ts';
import type { PathRules } from './workspace.ts';

export const pathRules = ({ scratch, settings, rules }: ToolContext): PathRules => ({
  scratch,
  read: settings.get('sandbox.read'),
  write: settings.get('sandbox.write'),
  denyRead: settings.get('sandbox.denyRead'),
  deny: rules?.deny ?? settings.get('deny'),
});
