import type { AppFeature } from '../../app/types.ts';
import { BUILT_IN } from '../../runtime/index.ts';

/** Readies a message's images and PDFs for the model, and attaches the files that it names as `@path`. */
export const attachments: AppFeature = {
  methods: (app) => ({
    attach: async (...file) => (await import('./attach.ts')).attach(app, ...file),
  }),

  prepareMessage(message, run, key) {
    const hasMedia = message.attachments?.some(({ mediaType }) => mediaType !== 'text/plain');
    // Other vendors' agents open files themselves.
    if (run.launch.engine !== BUILT_IN || !(hasMedia || /(^|[\s(])@\S/.test(message.text))) return undefined;
    return import('./prepare.ts').then(({ prepareMessage }) => prepareMessage(message, run, key));
  },
};
