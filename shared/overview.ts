import type { Event } from './events/index.ts';
import type { RunView } from './protocol/views.ts';
import { evolveRun, runsChangedBy, startedRun } from './runs.ts';
import { addSpend, isSpending, NO_SPEND, type Spend } from './usage.ts';
import { who } from './wording.ts';

/** A phase that a run entered. `reported`: the model said so, and nothing enforced it. */
export type PhaseRecord = { phase: string; time: string; reported: boolean };

/** `subagent` is the one in whose log it is; null for the session's own. */
export type RunRecord = { view: RunView; seq: number; subagent: string | null; blob: string; phases: PhaseRecord[] };

const BY_A_PERSON = [
  'prompt.received',
  'cancel.requested',
  'content.redacted',
  'approval.given',
  'approval.refused',
] as const;

const isByPerson = (event: Event): event is Event<(typeof BY_A_PERSON)[number]> =>
  BY_A_PERSON.some((type) => type === event.type);

function evolveRecord(run: RunRecord, event: Event): void {
  run.view = evolveRun(run.view, event);
  if (event.type === 'run.revised') run.blob = event.data.blob;
  if (run.view.phase !== run.phases.at(-1)?.phase) {
    run.phases.push({ phase: run.view.phase, time: event.time, reported: event.actor === 'model' });
  }
}

/** What a document says of the whole session before its timeline. It is folded from the log, not from a projection. */
export class Overview {
  readonly runs = new Map<string, RunRecord>();
  readonly people = new Set<string>();
  readonly models = new Set<string>();
  spend: Spend = NO_SPEND;
  turns = 0;
  toolCalls = 0;
  began = '';
  ended = '';

  add(event: Event, origin: string, subagent: string | null): void {
    if (!subagent) this.#addOwn(event);
    if (event.type === 'tool.started') this.toolCalls++;
    if (event.type === 'model.requested') this.models.add(event.data.model);
    if (event.type === 'run.started') {
      const { seq, data } = event;
      this.runs.set(data.run, { view: startedRun(event, origin), seq, subagent, blob: data.blob, phases: [] });
    }
    for (const id of runsChangedBy(event, () => this.runs.keys())) {
      const run = this.runs.get(id);
      if (run?.subagent === subagent) evolveRecord(run, event);
    }
  }

  /** The session's own log has what its subagents spent too. */
  #addOwn(event: Event): void {
    this.began ||= event.time;
    this.ended = event.time;
    if (isByPerson(event)) this.people.add(who(event.data));
    if (event.type === 'turn.started') this.turns++;
    if (isSpending(event)) this.spend = addSpend(this.spend, event.data);
  }
}

/** The hash is that of the file that ran, which the text on record may no longer have. */
export const alterationOf = ({ view, blob }: RunRecord): string =>
  blob === view.skill_sha256 ? '' : ', before text in it was masked or redacted';

export type SkillText = { run: RunRecord; text: string };
