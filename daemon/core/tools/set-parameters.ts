import * as z from 'zod/mini';
import { Value } from '../../../shared/events/skill.ts';
import { finishCall, refuseCall, startCall } from '../calls/results.ts';
import { recordResolution, withFiles } from '../flow/binding.ts';
import { standingOf } from '../flow/brief.ts';
import { resolveRun } from '../flow/priority.ts';
import { checkProposals } from '../flow/proposals.ts';
import { statedInTurn, waitingFlows } from '../flow/state.ts';
import { turnOf } from '../session.ts';
import { coreTool } from './core-tool.ts';

export const setParameters = coreTool({
  name: 'SetParameters',
  description: "Gives a waiting skill values that the user stated. `quote` is the user's exact words for the value.",
  traits: { before_consent: true, about_skills: true },
  input: z.object({
    skill: z.string(),
    values: z.array(z.object({ name: z.string(), value: Value, quote: z.string() })),
  }),
  step(state, call, { skill, values }) {
    const runs = waitingFlows(state.flow).filter((run) => run.skill.name === skill.replace(/^\//, ''));
    if (runs.length === 0)
      return (draft) => refuseCall(draft, call, 'invalid', `No skill named ${skill} is waiting for values.`);

    return withFiles(state, (files) => {
      const outcomes = runs.map((run) => {
        const { given, rejected } = checkProposals(state, run, values, files);
        const stated = statedInTurn(state.flow, run, turnOf(state).id);
        return { run, rejected, resolution: resolveRun(state, run, [...stated, ...given], files) };
      });
      return (draft) => {
        startCall(draft, call);
        for (const { run, resolution } of outcomes) recordResolution(draft, run, resolution);
        const rejected = [...new Set(outcomes.flatMap((outcome) => outcome.rejected))];
        const standing = outcomes.flatMap(({ resolution }) => standingOf(resolution));
        finishCall(draft, call, [...rejected, ...new Set(standing)].join('\n'), rejected.length > 0);
      };
    });
  },
});
