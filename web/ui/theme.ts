import { createMedia, createPreference, createStore } from './store.ts';

export const THEMES = [
  { value: 'system', label: 'System' },
  { value: 'light', label: 'Light' },
  { value: 'dark', label: 'Dark' },
] as const;

/** Read it with `useStore(theme)`, and switch with `theme.set`. */
export const theme = createPreference<(typeof THEMES)[number]['value']>('theme', 'system');

const prefersDark = createMedia('(prefers-color-scheme: dark)');

/** What the theme comes to now. */
export const dark = createStore(false);

export const switchTheme = (): void => theme.set(dark.get() ? 'light' : 'dark');

function apply(): void {
  document.documentElement.dataset.theme = theme.get();
  dark.set(theme.get() === 'system' ? prefersDark.get() : theme.get() === 'dark');
}
theme.subscribe(apply);
prefersDark.subscribe(apply);
apply();
