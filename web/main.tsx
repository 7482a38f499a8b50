import { RouterProvider } from '@tanstack/react-router';
import { createRoot } from 'react-dom/client';
import './ui/tokens.css';
import { router } from './router.tsx';
import { UiProvider } from './ui/UiProvider.tsx';

const root = document.getElementById('root');
if (root)
  createRoot(root).render(
    <UiProvider>
      <RouterProvider router={router} />
    </UiProvider>,
  );
