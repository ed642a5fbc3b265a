// It stands apart from the schemas, so that a client need not load zod.

/** A request of a tool's or a hook's own, or its outcome. It is part of no conversation. */
export const isSideRequest = ({ data }: { data: object }): boolean =>
  'purpose' in data && (data.purpose === 'search' || data.purpose === 'hook');
