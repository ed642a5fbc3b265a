import type { Given } from '../../../shared/events/run.ts';
import { ParamValue } from '../../../shared/events/skill.ts';
import type { Draft } from '../draft.ts';
import { hasModel } from '../no-model.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import type { Act, Step } from '../step.ts';
import { flowAnswer } from '../turn/state.ts';
import type { Prompt, Turn } from '../turn/turn.ts';
import { parseAssignments } from './assignments.ts';
import { readingBrief } from './brief.ts';
import { floorOf } from './history.ts';
import { type Resolution, resolveRun } from './priority.ts';
import { checkProposals, fileNameOf } from './proposals.ts';
import { parametersOf, type Reading, readMessage } from './reading.ts';
import type { Run } from './run.ts';
import { waitingFlows } from './state.ts';
import { checkValue, Files } from './values.ts';

/** Plans a decision that depends on files. If it asked about one that is not known yet, that is inspected first. */
export function withFiles(state: Session, plan: (files: Files) => Act): Step {
  const files = new Files(turnOf(state).files);
  const act = plan(files);
  const paths = [...files.unknown];
  return paths.length > 0 ? [{ key: `files:${JSON.stringify(paths)}`, kind: 'inspect_files', paths }] : act;
}

export function recordResolution(draft: Draft, run: Run, { params, missing, given }: Resolution): void {
  draft.emit('params.resolved', { run: run.id, params, missing, given });
}

const chosenInTurn = (run: Run | undefined, turn: Turn): boolean => run?.call != null && run.startedIn === turn.id;

const saidYesOrNo = ({ turns }: Session): boolean => (flowAnswer(turns) ?? 'text') !== 'text';

/** An `@path` is an upload rather than a word of the message, unless it is a value or in one. */
function withoutMentions(prompt: Prompt): string {
  const text = prompt.arguments ?? prompt.text;
  const quoted = parseAssignments(text).assignments.filter((assignment) => assignment.quoted);
  return prompt.attachments
    .flatMap(({ mention }) => mention ?? [])
    .filter((mention) => !quoted.some(({ value }) => value.includes(mention)))
    .reduce(
      (rest, mention) =>
        rest.replaceAll(mention, (found, at: number) => (/[=＝]\s*$/.test(rest.slice(0, at)) ? found : ' ')),
      text,
    );
}

/** What the turn's own prompt states for the group. */
export function readPrompt(state: Session, runs: readonly Run[], files: Files): Reading {
  const turn = turnOf(state);
  const { prompt } = turn;
  const nothing = { stated: [], undeclared: [], repeated: new Map(), prose: false };
  if (turn.restarted || saidYesOrNo(state)) return nothing;
  const values = prompt.rerun?.values ?? prompt.values;
  if (values) {
    const declared = runs.flatMap(parametersOf).map(({ name }) => name);
    const undeclared = Object.keys(prompt.values ?? {}).filter((name) => !declared.includes(name));
    return { ...nothing, stated: runs.map((run) => asGiven(run, values, files)), undeclared };
  }

  const text = withoutMentions(prompt);
  if (!chosenInTurn(runs[0], turn)) return readMessage(text, runs, files);
  // This prompt was not written for the flow, so only its `name=value`s count.
  const byNameOnly = runs.map((run) => ({ ...run, skill: { ...run.skill, arguments: [] } }));
  return { ...nothing, stated: readMessage(text, byNameOnly, files).stated };
}

function asGiven(run: Run, values: Record<string, unknown>, files: Files): Reading['stated'][number] {
  return parametersOf(run).flatMap((parameter) => {
    const value = ParamValue.safeParse(values[parameter.name]);
    return value.success ? [{ name: parameter.name, ...checkValue(parameter, value.data, files) }] : [];
  });
}

/** The `args` of a `Skill` call bind only where the user typed the value. */
function proposedByArguments(state: Session, run: Run, files: Files): Given[] {
  const isFile = (name: string): boolean =>
    parametersOf(run).some((parameter) => parameter.name === name && parameter.type === 'file');
  const proposals = readMessage(run.arguments, [run], files)
    .stated.flat()
    .map(({ name, value }) => {
      return { name, value, quote: isFile(name) ? fileNameOf(value) : String(value) };
    });
  return checkProposals(state, run, proposals, files).given;
}

function hasUnreadProse({ flow }: Session): boolean {
  const { unread } = flow.history;
  return (
    unread !== null &&
    waitingFlows(flow).some((run) => run.missing.length > 0 && unread > floorOf(flow.history, run.skill.name))
  );
}

/** Binds what the prompt states outright, once a turn, and hands the rest to the model. */
export function bindingStep(state: Session): Step | null {
  const turn = turnOf(state);
  const runs = waitingFlows(state.flow);
  const [first] = runs;
  const chosen = chosenInTurn(first, turn);
  if (!first || first.resolvedIn === turn.id || (saidYesOrNo(state) && !chosen)) return null;

  return withFiles(state, (files) => {
    const { stated, prose } = readPrompt(state, runs, files);
    const resolutions = runs.map((run, index) => {
      const typed = (stated[index] ?? []).map((one): Given => ({ ...one, seq: turn.prompt.seq, via: 'typed' }));
      return {
        run,
        resolution: resolveRun(
          state,
          run,
          chosen ? [...typed, ...proposedByArguments(state, run, files)] : typed,
          files,
        ),
      };
    });
    return (draft) => {
      for (const { run, resolution } of resolutions) recordResolution(draft, run, resolution);
      const canBeRead = runs.some((run) => parametersOf(run).length > 0);
      if (chosen || !canBeRead || !(prose || hasUnreadProse(draft.state))) return;
      if (!hasModel(setupOf(state).model)) {
        if (prose) draft.notify('With no model, only name=value is read. The other words of that message were not.');
        return;
      }
      draft.say('notice', readingBrief(waitingFlows(draft.state.flow)), first.id);
      draft.say('prompt', turn.prompt.text, first.id);
    };
  });
}
