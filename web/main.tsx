import { RouterProvider } from '@tanstack/react-router';
import './ui/tokens.css';
import { router } from './router.tsx';
import { mount } from './ui/mount.tsx';

mount(<RouterProvider router={router} />);
