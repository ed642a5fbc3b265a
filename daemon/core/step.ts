import type { Hook } from '../../shared/events/hook.ts';
import type { Purpose } from '../../shared/events/model.ts';
import type { Subagent } from './agents/state.ts';
import type { CallRequest } from './calls/state.ts';
import type { Draft } from './draft.ts';
import type { Occasion } from './hooks/state.ts';
import type { ModelRequest } from './message.ts';
import type { Prompt } from './turn/turn.ts';

/** What the core needs from outside. Its outcome comes back as an input. */
export type Effect = {
  /** The same for as long as the effect is wanted, and no other's. */
  key: string;
  /** It is to be cut short, and its outcome is still wanted. */
  stopping?: boolean;
} & (
  | { kind: 'prepare'; prompt: Prompt }
  | { kind: 'inspect_files'; paths: string[] }
  | { kind: 'inspect_call'; call: CallRequest }
  | { kind: 'inspect_skill'; call: CallRequest; name: string }
  | { kind: 'inspect_agent'; call: CallRequest; name: string }
  | { kind: 'inspect_output'; call: CallRequest }
  | { kind: 'run_agent'; agent: Subagent }
  | { kind: 'stop_agent'; agent: Subagent }
  | { kind: 'run_hook'; occasion: Occasion; hook: Hook; index: number }
  | { kind: 'run_tool'; call: CallRequest }
  | { kind: 'write_request'; purpose: Purpose; request: ModelRequest; delayMs: number }
  | { kind: 'await_reply'; request: number; context: number; purpose: Purpose; runs: string[] }
  | { kind: 'await_deadline'; prompt: number; at: number }
  | { kind: 'keep_grants'; rules: string[] }
  | { kind: 'set_work_aside' }
  | { kind: 'take_checkpoint'; root: string }
  | { kind: 'take_lock'; run: string; lock: string; waits: boolean }
  /** `withSources`: also the files that executing runs depend on. */
  | { kind: 'inspect_outputs'; invocations: string[]; withSources?: true }
);

export type EffectOf<Kind extends Effect['kind']> = Extract<Effect, { kind: Kind }>;

/** A decision that needs nothing from outside. It must add an event. */
export type Act = (draft: Draft) => void;

/** Something to decide now, or else what to wait for. */
export type Step = Act | Effect[];
