// Builds the share page as one script and one style sheet, which the server puts into a single HTML file.
import { join } from 'node:path';
import tailwindcss from '@tailwindcss/vite';
import react from '@vitejs/plugin-react';
import { defineConfig, type Plugin } from 'vite';

const here = import.meta.dirname;

/** The two modules that talk to the server give way to their namesakes here. */
const fromSnapshot: Plugin = {
  name: 'from-snapshot',
  enforce: 'pre',
  resolveId(source, importer = '') {
    const name = /^web\/data\/((?:client|socket)\.ts)$/.exec(
      join(importer, '..', source).slice(join(here, '../..').length + 1),
    )?.[1];
    return name && join(here, name);
  },
};

export default defineConfig({
  mode: 'share',
  root: here,
  plugins: [fromSnapshot, react(), tailwindcss()],
  define: { 'process.env.NODE_ENV': '"production"' },
  build: {
    outDir: '../../dist/share',
    emptyOutDir: true,
    lib: { entry: 'main.tsx', formats: ['iife'], name: 'share', fileName: () => 'share.js', cssFileName: 'share' },
    reportCompressedSize: false,
  },
});
