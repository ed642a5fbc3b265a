// `--json-schema`: the turn is not done until the model has given a value that fits.
import * as z from 'zod/mini';
import { STRUCTURED_OUTPUT } from '../agents/persona.ts';
import { permissionStep } from '../calls/permit.ts';
import { finishCall } from '../calls/results.ts';
import type { Act } from '../step.ts';
import { lacksOutput, type Turn } from '../turn/turn.ts';
import { coreTool } from './core-tool.ts';

/** It is offered with the turn's schema in place of this one. */
export const structuredOutput = coreTool({
  name: STRUCTURED_OUTPUT,
  description: 'Gives your final answer, and ends the turn. You must call it once your work is done.',
  access: 'none',
  input: z.unknown(),
  step: (state, call) =>
    permissionStep(state, call, {
      inspect: { key: `inspect:${call.id}`, kind: 'inspect_output', call },
      started: (draft) => finishCall(draft, call, 'It fits the schema.'),
    }),
});

export const outputStep = (turn: Turn): Act | null =>
  lacksOutput(turn) ? (draft) => draft.say('reminder', `Give your answer by calling ${STRUCTURED_OUTPUT}.`) : null;
