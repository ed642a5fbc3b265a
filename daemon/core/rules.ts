/**
 * All that differs between versions of the rules. A turn keeps the version that it began under, and replay rechecks it
 * under that one, so no row is ever changed once it is released. A difference that lies in a recorded input, such as
 * what a tool's inspection found, needs no entry.
 */
const RULES = {
  1: { readsAtOnce: 1 },
  2: { readsAtOnce: 10 },
} as const satisfies Record<number, Rules>;

type Rules = {
  /** How many calls that only read may run together. */
  readsAtOnce: number;
};

/** The version that new turns begin under. */
export const RULES_VERSION = 2;

const isKnown = (version: number): version is keyof typeof RULES => version in RULES;

/** A turn that a newer program began goes on under the newest rules that this one has. */
export const rulesOf = ({ rules }: { rules: number }): Rules => RULES[isKnown(rules) ? rules : RULES_VERSION];
