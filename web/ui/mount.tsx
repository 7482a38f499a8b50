import type { ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { UiProvider } from './UiProvider.tsx';

export function mount(page: ReactNode): void {
  const root = document.getElementById('root');
  if (root) createRoot(root).render(<UiProvider>{page}</UiProvider>);
}
