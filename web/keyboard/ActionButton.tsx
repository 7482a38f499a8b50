import type { ComponentProps } from 'react';
import { IconButton } from '../ui/Button.tsx';
import { ACTIONS, type ActionName, runAction } from './actions.ts';

export function ActionButton({ action, ...props }: ComponentProps<'button'> & { action: ActionName }) {
  return <IconButton {...ACTIONS[action]} onClick={() => runAction(action)} {...props} />;
}
