import { useEffect, useRef } from 'react';
import { IS_MAC } from '../ui/Keys.tsx';
import { createStore } from '../ui/store.ts';

interface Action {
  label: string;
  keys?: string;
}

/** The one list that shortcuts, tooltips and the command palette read. */
export const ACTIONS = {
  palette: { label: 'Search and commands', keys: 'mod+k' },
  newChat: { label: 'New chat', keys: 'mod+shift+o' },
  overview: { label: 'What needs me', keys: 'mod+e' },
  compose: { label: 'Write a message', keys: '/' },
  interrupt: { label: 'Interrupt reply', keys: 'mod+.' },
  stopAll: { label: 'Stop all', keys: 'mod+shift+.' },
  resume: { label: 'Resume or retry' },
  kill: { label: 'Kill processes' },
  context: { label: 'Show context' },
  approvals: { label: 'Review approvals' },
  panel: { label: 'Agents panel', keys: 'mod+i' },
  switcher: { label: 'Switch sub-agent', keys: 'mod+j' },
  parent: { label: 'Go to parent' },
  find: { label: 'Find in record', keys: 'mod+f' },
  rename: { label: 'Rename chat' },
  move: { label: 'Change folder' },
  share: { label: 'Share chat' },
  fork: { label: 'Fork chat' },
  bisect: { label: 'Bisect a failure' },
  saveWorkflow: { label: 'Save as workflow' },
  delete: { label: 'Delete chat' },
  sidebar: { label: 'Toggle sidebar', keys: 'mod+b' },
  previousChat: { label: 'Previous chat', keys: 'alt+arrowup' },
  nextChat: { label: 'Next chat', keys: 'alt+arrowdown' },
  routines: { label: 'Routines' },
  traces: { label: 'Traces' },
  settings: { label: 'Settings', keys: 'mod+,' },
  theme: { label: 'Switch between light and dark' },
  notifications: { label: 'Turn on notifications' },
} satisfies Record<string, Action>;

export type ActionName = keyof typeof ACTIONS;

/** What can be done now, newest last. Where two components offer an action, the newer one takes it. */
export const registeredActions = createStore<(Action & { name: ActionName; run(): void })[]>([]);

/** Offers an action for as long as the component is mounted and `run` is a function. */
export function useAction(name: ActionName, run: (() => unknown) | false | undefined): void {
  const latest = useRef(run || undefined);
  useEffect(() => {
    latest.current = run || undefined;
  });
  const offered = Boolean(run);
  useEffect(() => {
    if (!offered) return;
    const offer = { ...ACTIONS[name], name, run: () => latest.current?.() };
    registeredActions.setState([...registeredActions.getState(), offer]);
    return () => registeredActions.setState(registeredActions.getState().filter((other) => other !== offer));
  }, [name, offered]);
}

export function runAction(name: ActionName): void {
  registeredActions
    .getState()
    .findLast((offer) => offer.name === name)
    ?.run();
}

function shortcutFor(event: KeyboardEvent): string {
  const mod = IS_MAC ? event.metaKey : event.ctrlKey;
  // Shift changes what the full stop types, and some layouts need it for a slash.
  const key = event.code === 'Period' && event.shiftKey ? '.' : event.key.toLowerCase();
  return [mod && 'mod', event.altKey && 'alt', mod && event.shiftKey && 'shift', key].filter(Boolean).join('+');
}

export function onShortcut(event: KeyboardEvent): void {
  // Autofill sends key events that have no key.
  if (event.defaultPrevented || event.isComposing || !event.key || !(event.target instanceof Element)) return;
  const keys = shortcutFor(event);
  if (event.target.closest('[role=alertdialog]')) return;
  if (!keys.startsWith('mod') && event.target.closest('input, textarea:not(:placeholder-shown), [role=menu]')) return;
  if (keys.length === 1 && event.target.closest('textarea, [role=dialog]')) return;
  const offer = registeredActions.getState().findLast((each) => each.keys === keys);
  if (!offer) return;
  event.preventDefault();
  offer.run();
}
