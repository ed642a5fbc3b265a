import * as z from 'zod/mini';

/** A field that compatible servers leave out, send as null, or give a type of their own. */
export function loose<T extends z.ZodMiniType>(schema: T): z.ZodMiniCatch<z.ZodMiniOptional<T>> {
  return z.catch(z.optional(schema), undefined);
}

/** A page that a web search found, or that a reply cites. */
export const Source = z.object({ url: loose(z.string()), title: loose(z.string()) });
export type Source = z.infer<typeof Source>;

/** `usage.cost`, as gateways send it. */
export const Cost = loose(z.number().check(z.gte(0)));
