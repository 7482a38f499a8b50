import { CSPProvider } from '@base-ui/react/csp-provider';
import { Tooltip } from '@base-ui/react/tooltip';
import type { ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { Toasts } from './Toasts.tsx';
import './theme.ts';
// Here and not in the style sheet, so that the build lists the font's licence.
import '@fontsource-variable/inter/wght.css';

export function mount(page: ReactNode): void {
  const root = document.getElementById('root');
  if (!root) return;
  createRoot(root).render(
    <CSPProvider disableStyleElements>
      <Tooltip.Provider delay={500}>{page}</Tooltip.Provider>
      <Toasts />
    </CSPProvider>,
  );
}
