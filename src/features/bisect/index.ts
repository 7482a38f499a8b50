import type { AppFeature } from '../../app/types.ts';

/** Finds the step that broke a check, by running it on the files as earlier steps left them. */
export const bisect: AppFeature = {
  methods: ({ services, store, tasks }) => ({
    bisect(agentId, request, options = {}) {
      const signal = AbortSignal.any([tasks.signal, options.signal ?? []].flat());
      const search = import('./bisect.ts').then(({ bisect }) =>
        bisect(services, store, agentId, { ...request, ...options, signal }),
      );
      return tasks.add(search);
    },
  }),
};
