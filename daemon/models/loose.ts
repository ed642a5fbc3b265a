import * as z from 'zod/mini';

/** A field that compatible servers leave out, send as null, or give a type of their own. */
export function loose<T extends z.ZodMiniType>(schema: T): z.ZodMiniCatch<z.ZodMiniOptional<T>> {
  return z.catch(z.optional(schema), undefined);
}

/** `usage.cost`, as gateways send it. */
export const Cost = loose(z.number().check(z.gte(0)));
