import { glimpse } from '../../shared/escape.ts';
import type { HashedFile } from '../../shared/events/values.ts';
import type { RunView, StatusView } from '../../shared/protocol/views.ts';
import { filesGiven, PHASES } from '../../shared/runs.ts';
import {
  answeringCommand,
  consent,
  grouped,
  paramRows,
  spend,
  spentOn,
  stepRows,
  todoLines,
  withRefusals,
} from '../../shared/wording.ts';
import { fields, localTime, section, table } from './table.ts';

const hashes = (files: readonly HashedFile[]): string[] => table(files.map(({ sha256, path }) => [sha256, path]));

/** A model's own phases gate nothing, and must not read as if they did. */
export function phaseOf(run: RunView): string {
  return withRefusals(PHASES.includes(run.phase) ? run.phase : `${run.phase} (reported)`, run);
}

const valueLines = ({ params, missing }: RunView): string[] => table(paramRows(params, missing));

const stepLines = ({ steps }: RunView): string[] => table(stepRows(steps, localTime));

export function runLines(run: RunView): string[] {
  const { confirmed } = run;
  return [
    ...fields([
      ['Run', run.id],
      ['Session', run.session_id],
      ['Skill', `${run.skill}, from ${run.path}`],
      ['SHA-256', run.skill_sha256],
      ['Invoked by', run.invoked_by],
      ['Arguments', run.arguments],
      ['Phase', phaseOf(run)],
      ['Consent', confirmed && `${consent(confirmed)} (#${confirmed.seq}, ${localTime(confirmed.time)})`],
      ['Started', localTime(run.started)],
      ['Ended', run.ended && localTime(run.ended)],
      ['Spent', spentOn(run)],
    ]),
    ...section('Values', valueLines(run)),
    ...section('Files given', hashes(filesGiven(run.params))),
    ...section('Steps', stepLines(run)),
    ...section('State', table(Object.entries(run.state).map(([key, value]) => [key, JSON.stringify(value)]))),
    ...section('Outputs', hashes(run.outputs)),
    ...section("The skill's other files", hashes(run.files)),
  ];
}

export function statusLines(status: StatusView): string[] {
  const { context, question } = status;
  return [
    ...fields([
      ['Session', status.id],
      ['Name', status.name],
      ['Subagent of', status.root],
      ['Directory', status.cwd],
      ['State', status.state],
      ['Events', String(status.last_seq)],
      ['Model', status.model],
      ['Context', context && `${grouped(context.tokens)} of ${grouped(context.window)} tokens`],
      ['Spent', spend(status.usage, status.total_cost_usd)],
    ]),
    ...status.runs.flatMap((run) =>
      section(`Run ${run.id}`, [`${run.skill}: ${phaseOf(run)}`, ...valueLines(run), ...stepLines(run)]),
    ),
    ...section(
      'Subagents',
      table(status.agents.map(({ id, type, description, state }) => [id, type, state, description])),
    ),
    ...section(
      'To-dos',
      status.todos.map((todo) => todoLines([{ ...todo, content: glimpse(todo.content) }])),
    ),
    ...section('Question', question ? [...question.text.split('\n'), answeringCommand(question)] : []),
  ];
}
