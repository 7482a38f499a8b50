import { createMedia, createPreference, createStore } from './store.ts';

export const THEMES = [
  { value: 'system', label: 'System' },
  { value: 'light', label: 'Light' },
  { value: 'dark', label: 'Dark' },
] as const;

/** Read it with `useStore(theme)`, and switch with `theme.setState`. */
export const theme = createPreference<(typeof THEMES)[number]['value']>('theme', 'system');

const prefersDark = createMedia('(prefers-color-scheme: dark)');

/** What the theme comes to now. */
export const dark = createStore(false);

export const switchTheme = (): void => theme.setState(dark.getState() ? 'light' : 'dark');

function apply(): void {
  document.documentElement.dataset.theme = theme.getState();
  dark.setState(theme.getState() === 'system' ? prefersDark.getState() : theme.getState() === 'dark');
}
theme.subscribe(apply);
prefersDark.subscribe(apply);
apply();
