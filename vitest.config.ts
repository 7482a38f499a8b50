import { defineConfig } from 'vitest/config';

export default defineConfig({
  // The limits only catch hangs: tests drive real processes on machines that may be busy.
  test: { include: ['tests/**/*.test.ts'], testTimeout: 60_000, hookTimeout: 60_000 },
});
