import type { AppFeature } from '../../app/types.ts';

/** Tells which agent, step and prompt wrote each line of a file. */
export const blame: AppFeature = {
  methods: ({ services, store }) => ({
    blame: async (folder, file) => (await import('./blame.ts')).blame(services, store, folder, file),
  }),
};
