/**
 * All that differs between versions of the rules. A turn keeps the version that it began under, and replay rechecks it
 * under that one, so no row is ever changed once it is released. A difference that lies in a recorded input, such as
 * what a tool's inspection found, needs no entry.
 */
const RULES = {
  1: {
    readsAtOnce: 1,
    looksAgain: false,
    failureIsFinal: false,
    guardsBudget: false,
    asksOfRepeats: false,
    politeWords: false,
    forgetsProse: false,
    oneSecond: false,
    knowsCodeSpans: false,
    boundsExpansion: false,
    continuations: 0,
    forgetsRefused: false,
    multiSelect: false,
    everyRoad: false,
    delegates: false,
    hidesCases: false,
  },
  2: {
    readsAtOnce: 10,
    looksAgain: true,
    failureIsFinal: true,
    guardsBudget: true,
    asksOfRepeats: true,
    politeWords: true,
    forgetsProse: true,
    oneSecond: true,
    knowsCodeSpans: true,
    boundsExpansion: true,
    continuations: 3,
    forgetsRefused: true,
    multiSelect: true,
    everyRoad: true,
    delegates: true,
    hidesCases: true,
  },
} as const satisfies Record<number, Rules>;

export type Rules = {
  /** How many calls that only read may run together. */
  readsAtOnce: number;
  /** A yes to a call is asked for again if what the call would touch has changed. */
  looksAgain: boolean;
  /** The model can end a run as failed or cancelled, and a run that fails closes its question. */
  failureIsFinal: boolean;
  /** A budget outlasts a question, an answer can lower it, and a cost that is unknown stops a turn that has one. */
  guardsBudget: boolean;
  /** Two values for one parameter in one message are a slip. */
  asksOfRepeats: boolean;
  /** "Yes, please" and "approve" count as "yes" does. */
  politeWords: boolean;
  /** Starting over takes a skill with no flow out of the context too. */
  forgetsProse: boolean;
  /** "1 seconds" is "1 second". */
  oneSecond: boolean;
  /** A `!` inside a code span of a skill's body opens no inline command. */
  knowsCodeSpans: boolean;
  /** A run fails if an inline command, or what the placeholders add to its body, is past its limit. */
  boundsExpansion: boolean;
  /** How often in a row a reply that was cut off goes on. */
  continuations: number;
  /** A turn that the model refused leaves the context, and the user is told when images do. */
  forgetsRefused: boolean;
  /** A question of the model's may take several choices. */
  multiSelect: boolean;
  /**
   * A deny on `secrets/**` holds at any depth, and one on Read stops writes. More paths are protected, `*` and
   * `Bash(find *)` grant less, `Skill(skill:NAME)` is a rule, and a question offers rules by subcommand.
   */
  everyRoad: boolean;
  /** `Agent`, `Task` and `TodoWrite` are tools. */
  delegates: boolean;
  /** A skill's test cases are not among the files that are named to the model. */
  hidesCases: boolean;
};

/** The version that new turns begin under. */
export const RULES_VERSION = 2;

const isKnown = (version: number): version is keyof typeof RULES => version in RULES;

/** Of a turn or a prompt. One that a newer program began goes on under the newest rules that this one has. */
export const rulesOf = ({ rules = 1 }: { rules?: number | undefined }): Rules =>
  RULES[isKnown(rules) ? rules : RULES_VERSION];
