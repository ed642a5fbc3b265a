import type { Data } from '../../../shared/events/index.ts';
import type { Draft } from '../draft.ts';
import { rulesOf } from '../rules.ts';
import { type Session, turnOf } from '../session.ts';
import type { Step } from '../step.ts';
import { flowAnswer } from '../turn/state.ts';
import { authorOf, type Turn } from '../turn/turn.ts';
import { readPrompt, recordResolution, withFiles } from './binding.ts';
import { resolveRun, type Standing } from './priority.ts';
import { changedFiles, changedSkill, collectQuestion, confirmQuestion, doubtsOf, typosIn } from './questions.ts';
import type { Reading } from './reading.ts';
import { moveRuns, versionOf } from './runs.ts';
import { gatedRuns, statedInTurn, waitingFlows } from './state.ts';
import { wordingFor } from './wording.ts';

/** Once the prompt has been read: asks for what is missing, asks for consent, or lets the group execute. */
export function settleStep(state: Session): Step {
  const turn = turnOf(state);
  const flows = waitingFlows(state.flow);
  return withFiles(state, (files) => {
    const standings = flows.map((run) => {
      const stated = statedInTurn(state.flow, run, turn.id);
      return { run, ...resolveRun(state, run, stated, files) };
    });
    const reading = readPrompt(state, flows, files);
    return (draft) => settle(draft, turn, standings, reading);
  });
}

function recordRevisions(draft: Draft): void {
  for (const run of gatedRuns(draft.state.flow)) {
    const moved = run.recorded.path !== run.skill.path;
    if (moved || changedSkill(run).length > 0) draft.emit('run.revised', { run: run.id, ...versionOf(run.skill) });
  }
}

function settle(draft: Draft, turn: Turn, standings: readonly Standing[], reading: Reading): void {
  const rules = rulesOf(turn);
  const group = gatedRuns(draft.state.flow);
  const words = wordingFor(standings[0]?.run.skill.description ?? '');
  const isLaterTurn = group.every((run) => run.startedIn < turn.id);
  // The turn's answer was to an earlier question if the model chose this flow afterwards.
  const answer = isLaterTurn ? flowAnswer(draft.state.turns) : null;
  const changed = answer === 'yes' ? [...group.flatMap(changedSkill), ...standings.flatMap(changedFiles)] : [];
  recordRevisions(draft);
  if (answer === 'yes' && changed.length === 0) {
    execute(draft, turn, 'answer');
    return;
  }
  if (changed.length > 0) for (const standing of standings) recordResolution(draft, standing.run, standing);

  const typos = [
    ...(changed.length > 0 ? [words.changed([...new Set(changed)].join(', '))] : []),
    ...typosIn(standings, reading.undeclared, words),
    ...(rules.asksOfRepeats ? [...reading.repeated].map(([name, values]) => words.repeated(name, values)) : []),
  ];
  if (answer === 'no' || turn.restarted || standings.some(({ missing }) => missing.length > 0)) {
    moveRuns(draft, group, 'collecting');
    draft.emit('question.asked', collectQuestion(draft.newId('question'), standings, typos, words));
    return;
  }

  moveRuns(draft, group, 'confirming');
  const doubts = standings.flatMap((standing) => doubtsOf(standing, words));
  // A reply such as "wait, what?" gives no value and is no yes, so the question that it met still stands.
  const unsettled = isLaterTurn && standings.every(({ given }) => given.length === 0);
  const alwaysAsks = standings.some(({ run }) => run.skill.flow?.confirm != null || run.isRerun);
  const needsConsent = alwaysAsks || unsettled || doubts.length > 0;
  const consented = turn.prompt.options.yes === true && group.every((run) => run.invokedBy === 'user');
  if (typos.length > 0 || (needsConsent && !consented)) {
    draft.emit(
      'question.asked',
      confirmQuestion(draft.newId('question'), standings, [...typos, ...doubts], words, rules),
    );
  } else {
    execute(draft, turn, needsConsent ? 'flag' : 'unasked');
  }
}

function execute(draft: Draft, { prompt }: Turn, how: Data<'run.confirmed'>['how']): void {
  const consent = { how, ...authorOf(prompt), prompt: prompt.seq };
  const group = gatedRuns(draft.state.flow);
  for (const run of group)
    draft.emit('run.confirmed', { run: run.id, ...consent }, how === 'unasked' ? 'daemon' : 'user');
  moveRuns(draft, group, 'executing');
}
