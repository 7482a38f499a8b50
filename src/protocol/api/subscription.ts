// What a reader sends on `/api/stream`.
import * as z from 'zod/mini';

/** `home` is the list of chats with their approvals, `tree` a chat's agents and jobs, `record` an agent's entries. */
export type Topic = 'home' | `tree:${string}` | `record:${string}`;

const topic = z.custom<Topic>((value) => typeof value === 'string' && /^(home|(tree|record):.{1,64})$/.test(value));

export const subscription = z.strictObject({
  /** Each topic with the change number up to which the reader has it; 0 for nothing. An entry's id is one. */
  watch: z.optional(z.partialRecord(topic, z.int().check(z.gte(0)))),
  unwatch: z.optional(z.array(topic)),
});
export type Subscription = z.output<typeof subscription>;
