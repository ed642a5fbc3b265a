import { refreshContext } from '../context/opening.ts';
import { type Draft, sendPrompt } from '../draft.ts';
import { rulesOf } from '../rules.ts';
import { turnOf } from '../session.ts';
import { hasSteps } from '../steps/state.ts';
import { endTurn } from '../turn/closing.ts';
import { closeQuestions } from '../turn/interruptions.ts';
import type { Prompt } from '../turn/turn.ts';
import type { Run } from './run.ts';
import { endRuns, moveRuns, namesOf, renewRuns } from './runs.ts';
import { openRuns, restartableRuns } from './state.ts';

/** Its lock and its steps are on its record, and end with it. */
const hasBegun = (run: Run): boolean => run.hasLock || (run.stage === 'executing' && hasSteps(run));

export function startOver(draft: Draft, prompt: Prompt): void {
  const runs = restartableRuns(draft.state.flow);
  const [first] = runs;
  if (!first) {
    endTurn(draft, { outcome: 'done', reply: 'There is no run to start over.' });
    return;
  }
  const isFlow = runs.some((run) => run.skill.flow);
  const forget = isFlow || rulesOf(turnOf(draft.state)).forgetsProse;
  closeQuestions(draft);
  for (const run of runs) draft.emit('state.saved', { run: run.id, skill: run.skill.name, cleared: true, values: {} });
  draft.emit('run.restarted', { runs: runs.map((run) => run.id), floor: prompt.seq, forget });
  refreshContext(draft);

  if (!forget) {
    draft.say(
      'notice',
      `The user is starting ${namesOf(runs)} over. Its saved state is cleared and its work folder is empty. Begin it again from its first step.`,
    );
    sendPrompt(draft, prompt);
    // The phases that the model reports from here on need an open run to be recorded on.
    const ended = runs.find((run) => run.reported !== null && run.endedIn !== null);
    if (ended) renewRuns(draft, runs, 'The user started over.', ended.arguments);
    return;
  }
  // Their bodies have left the context with it.
  const loadedByIt = openRuns(draft.state.flow).filter(
    (run) => run.invocation !== first.invocation && (isFlow ? run.reported === null : run.startedIn >= first.startedIn),
  );
  endRuns(draft, loadedByIt, 'cancelled', 'The user started over.');
  if (!isFlow) draft.say('notice', `The user is starting ${namesOf(runs)} over, so ask again for all that it needs.`);
  if (isFlow && runs.every((run) => run.endedIn === null && !run.inherited && !hasBegun(run)))
    moveRuns(draft, runs, 'collecting');
  else renewRuns(draft, runs, 'The user started over.', '');
}
