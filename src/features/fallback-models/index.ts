import type { Feature } from '../../runtime/index.ts';

/** In an outage, a run goes on with the next of the user's `fallbackModels`. The next run begins on its own model again. */
export const fallbackModels: Feature = {
  standIn: (run, failure, tried) =>
    failure.outage ? import('./next-model.ts').then(({ nextModel }) => nextModel(run, failure, tried)) : undefined,
};
