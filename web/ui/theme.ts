import { createPreference } from './store.ts';

export const THEMES = [
  { value: 'system', label: 'System' },
  { value: 'light', label: 'Light' },
  { value: 'dark', label: 'Dark' },
] as const;

/** Read it with `useStore(theme)`, and switch with `theme.set`. */
export const theme = createPreference<(typeof THEMES)[number]['value']>('theme', 'system');

function apply(): void {
  document.documentElement.dataset.theme = theme.get();
}
theme.subscribe(apply);
apply();
