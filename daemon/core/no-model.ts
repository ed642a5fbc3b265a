import type { Model } from '../../shared/events/values.ts';

/** Stands in the set-up of a session that has only run commands, for a caller who has no key. */
export const NO_MODEL: Model = { provider: 'echo', api: 'echo', name: 'none', host: '', window: 1_000_000 };

export const hasModel = ({ provider, name }: Model): boolean =>
  provider !== NO_MODEL.provider || name !== NO_MODEL.name;
