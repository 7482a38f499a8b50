import { createRoot } from 'react-dom/client';
import { UiProvider } from './ui/UiProvider.tsx';
import './ui/tokens.css';

const root = document.getElementById('root');
if (root) createRoot(root).render(<UiProvider>Coppice</UiProvider>);
