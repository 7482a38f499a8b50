// What the schemas of all resources are made of.
import * as z from 'zod/mini';

export const text = z.string();
export const texts = z.array(text);
export const number = z.number();
export const flag = z.boolean();
export const maybe = z.optional;

export const words = z.string().check(z.trim(), z.minLength(1, 'must not be blank'));

/** A number in a query. */
export const whole = (least = 0, most = Number.MAX_SAFE_INTEGER) =>
  maybe(z.pipe(z.coerce.number<number>(), z.int().check(z.gte(least), z.lte(most))));

export const inFolder = z.strictObject({ folder: maybe(text) });

/** Gives a schema its name in the document, and its type. */
export const named = <Value>(id: string, schema: z.ZodMiniType<NoInfer<Value>>): z.ZodMiniType<Value> =>
  schema.register(z.globalRegistry, { id });

/** For a type with open-ended variants, of which the schema describes the common part. */
export const outline = <Value>(schema: z.ZodMiniType): z.ZodMiniType<Value> => schema as z.ZodMiniType<Value>;
