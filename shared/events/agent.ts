import * as z from 'zod/mini';
import { entry } from './entry.ts';
import { Question } from './question.ts';
import { Denial, Outcome } from './turn.ts';
import { Count, Seq, SessionId, Sha256, ShortId, Strings, Usage } from './values.ts';

/** `agent` is the id of the subagent's own session, and `call` the `Agent` call that began it. */
const subagent = { agent: SessionId, call: z.string() };

/** It covers the subagent's events that follow `after`, up to `seq`, whose hash is `head`. `notices` were among them. */
const stretch = { ...subagent, after: Count, seq: Count, head: Sha256, notices: Strings };

export const agentEvents = {
  'agent.started': entry(
    'decision',
    z.object({ ...subagent, type: z.string(), description: z.string(), background: z.boolean() }),
  ),
  /** Its session has stored its task, or the answer to its question, at `seq`. */
  'agent.prompted': entry('input', z.object({ ...subagent, seq: Seq })),
  /** It, or one of its own, has had a reply. What that cost counts toward the turn and the `runs`. */
  'agent.progressed': entry(
    'input',
    z.object({ ...stretch, usage: Usage, cost_usd: z.nullable(z.number()), runs: z.array(ShortId), doing: z.string() }),
  ),
  /** Its turn has ended, or waits for the `question`. With `seq` 0, its session was never stored. */
  'agent.reported': entry(
    'input',
    z.object({
      ...stretch,
      outcome: Outcome,
      reply: z.string(),
      error: z.nullable(z.string()),
      denials: z.array(Denial),
      question: z.nullable(Question),
    }),
  ),
};
