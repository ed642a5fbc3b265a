import * as z from 'zod/mini';
import { glimpse } from '../../../shared/escape.ts';
import { liveAgents } from '../agents/next.ts';
import { DEFAULT_AGENT } from '../agents/persona.ts';
import { permissionStep } from '../calls/permit.ts';
import { finishCall, refuseCall } from '../calls/results.ts';
import { setupOf } from '../session.ts';
import { coreTool } from './core-tool.ts';

const AT_ONCE = 8;
export const DEEPEST_AGENT = 3;

export const AgentInput = z.object({
  description: z.optional(z.string()).check(z.describe('A few words')),
  // As a pattern this would be in the schema, and llama.cpp refuses one that is not anchored.
  prompt: z.string().check(z.refine((text) => text.trim() !== '')),
  subagent_type: z.optional(z.string()),
  model: z.optional(z.string()),
  run_in_background: z.optional(z.boolean()),
});

/** It is cut between words, since `redact` would not find half of a key. */
const titleFrom = (text: string): string => glimpse(text).replace(/[!-~]+…$/, '…');

export const agent = coreTool({
  name: 'Agent',
  description:
    'Gives a task to a subagent, and returns its last reply. It sees only the prompt. Calls in one reply run together. ' +
    'With run_in_background you go on, and are told the result. Types:',
  access: 'agent',
  input: AgentInput,
  step(state, call, { description, prompt, subagent_type, run_in_background }) {
    if ((setupOf(state).descent?.depth ?? 0) >= DEEPEST_AGENT)
      return (draft) =>
        refuseCall(draft, call, 'invalid', `Subagents nest at most ${DEEPEST_AGENT} deep. Do it yourself.`);
    if (call.input.isolation)
      return (draft) =>
        refuseCall(draft, call, 'invalid', 'A subagent works in the same folder as you. Leave out isolation.');
    if (liveAgents(state).length >= AT_ONCE) return [];
    return permissionStep(state, call, {
      inspect: { key: `inspect:${call.id}`, kind: 'inspect_agent', call, name: subagent_type || DEFAULT_AGENT },
      started(draft, access) {
        if (access.kind !== 'agent') throw new Error(`the call ${call.id} was inspected as no subagent`);
        const background = run_in_background ?? access.background ?? false;
        const named = { type: access.name, description: titleFrom(description || prompt) };
        draft.emit('agent.started', { agent: draft.newSessionId(), call: call.id, ...named, background });
        if (background) finishCall(draft, call, 'It has started. Its result will follow, even if you end your reply.');
      },
    });
  },
});
