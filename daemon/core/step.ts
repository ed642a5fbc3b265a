import type { Purpose } from '../../shared/events/model.ts';
import type { JsonObject } from '../../shared/events/values.ts';
import type { Draft } from './draft.ts';
import type { ModelRequest } from './message.ts';
import type { Prompt } from './turn/state.ts';

/** A tool call from the model, or an inline command from the body of the run `inline`. */
export type Call = {
  id: string;
  name: string;
  input: JsonObject;
  context: number;
  inline: string | null;
  env?: Record<string, string> | undefined;
};

/** What the core needs from outside. Its outcome comes back as the next input. */
export type Effect =
  | { kind: 'prepare'; prompt: Prompt }
  | { kind: 'inspect_files'; paths: string[] }
  | { kind: 'inspect_call'; call: Call }
  | { kind: 'run_tool'; call: Call }
  | { kind: 'write_request'; purpose: Purpose; request: ModelRequest; delayMs: number }
  | { kind: 'await_reply'; request: number; context: number; purpose: Purpose; runs: string[] }
  | { kind: 'set_work_aside' }
  | { kind: 'inspect_outputs'; invocations: string[] };

/** A decision that needs nothing from outside. It must add an event. */
export type Act = (draft: Draft) => void;

export type Step = Effect | Act;
