import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['tests/workers/*.real.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    fileParallelism: false,
    reporters: ['verbose'],
  },
});
