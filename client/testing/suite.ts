// Plays every case, several at a time.
import { availableParallelism } from 'node:os';
import { onInterrupt } from '../terminal/interrupt.ts';
import type { Case } from './case.ts';
import { Stage } from './stage.ts';
import { checkModels, type Played, play } from './trial.ts';

const MOST_STAGES = 8;
const LIVE_STAGES = 4;

/** With no `models`, the replies are the scripted ones. */
type Plan = { models: string[]; runs: number; budget: number | undefined };

/** One play of one case, as `--json` gives it. It is `skipped` once the budget is spent. */
export type CaseResult = Played & {
  skill: string;
  name: string;
  file: string;
  model: string | null;
  run: number;
  status: 'passed' | 'failed' | 'skipped';
  model_judged: boolean;
};

export async function playAll(
  cases: Case[],
  plan: Plan,
  onResult: (result: CaseResult) => void,
): Promise<CaseResult[]> {
  const { models, runs } = plan;
  // Models take turns, so that a budget which runs out has been shared among them.
  const plays = Array.from({ length: runs }, (_, index) => index + 1).flatMap((run) =>
    cases.flatMap((testCase) => (models.length > 0 ? models : [null]).map((model) => ({ testCase, model, run }))),
  );
  const fitting = models.length > 0 ? LIVE_STAGES : Math.min(MOST_STAGES, Math.max(2, availableParallelism()));
  // Cases that ran side by side could each spend all that is left.
  const width = plan.budget === undefined ? Math.min(plays.length, fitting) : 1;
  const stages = Array.from({ length: width }, () => new Stage(models.length > 0));
  const results: CaseResult[] = [];
  const queue = plays.entries();
  let { budget } = plan;
  let closing: Promise<unknown> | undefined;

  async function work(stage: Stage): Promise<void> {
    for (const [index, { testCase, model, run }] of queue) {
      const live = model === null ? null : { model, judge: models[0] ?? model, budget };
      const played = budget !== undefined && budget <= 0 ? null : await play(testCase, stage, live);
      if (closing) return;
      if (budget !== undefined) budget -= (played?.cost_usd ?? 0) + (played?.judge_cost_usd ?? 0);
      const { skill, name, file, judged } = testCase;
      // One that the budget cut short has not shown that it fails.
      const isCut = !played || (played.failure && budget !== undefined && budget <= 0);
      const result: CaseResult = {
        ...{ skill: skill.name, name, file, model, run },
        status: isCut ? 'skipped' : played.failure ? 'failed' : 'passed',
        model_judged: judged !== undefined,
        ...(played ?? { failure: null, cost_usd: 0, judge_cost_usd: 0, duration_ms: 0 }),
      };
      results[index] = result;
      onResult(result);
    }
  }

  const close = (): Promise<unknown> => {
    closing ??= Promise.all(stages.map((stage) => stage.close()));
    return closing;
  };
  const leave = (): void => void close().finally(() => process.exit(130));
  onInterrupt(leave);
  for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, leave);
  try {
    if (stages[0] && models.length > 0) await checkModels(stages[0], models, budget);
    await Promise.all(stages.map(work));
    return results;
  } finally {
    await close();
  }
}
