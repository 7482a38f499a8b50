// What the routes of all resources are made of.
import * as z from 'zod/mini';

export const nonBlank = z.string().check(z.trim(), z.minLength(1, 'must not be blank'));

export const queryInteger = (least = 0, most = Number.MAX_SAFE_INTEGER) =>
  z.optional(z.pipe(z.coerce.number<number>(), z.int().check(z.gte(least), z.lte(most))));

export const inFolder = z.strictObject({ folder: z.optional(z.string()) });

/** Holds a request's checks to the type that they let in, so that no field is forgotten, optional or not. */
export type FieldsOf<Shape> = Record<keyof Shape, z.ZodMiniType>;

/** A JSON response. It has only a type, from which the build makes its schema for the OpenAPI document. */
export interface Json<Body> {
  body?: Body;
}

export const json = <Body>(): Json<Body> => ({});
