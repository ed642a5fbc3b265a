import type { Data, Event } from '../../../shared/events/index.ts';
import type { ModelFault, Purpose, Reply } from '../../../shared/events/model.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { FileFact } from '../../../shared/events/run.ts';
import type { Inspection } from '../../../shared/events/tool.ts';
import type { Denial, StopCause } from '../../../shared/events/turn.ts';
import type { Spend } from '../../../shared/usage.ts';
import type { Call } from '../step.ts';
import { evolveTurn, startedTurn } from './progress.ts';

export type Prompt = Data<'prompt.received'> & {
  seq: number;
  /** What follows the skills that it starts with; null if it starts with none. */
  arguments: string | null;
};

export type Turn = {
  /** The `seq` of its `turn.started`. */
  id: number;
  prompt: Prompt;
  /** The prompt that started or last resumed it. */
  latest: Prompt;
  paused: boolean;
  stopping: StopCause | null;

  /** What its prompt did to an open flow. */
  answer: 'yes' | 'no' | 'text' | null;
  restarted: boolean;
  workToSetAside: boolean;
  files: FileFact[];
  attachmentsSent: boolean;

  /** The conversation has something that the model has not answered. */
  owed: boolean;
  request: { request: number; context: number; purpose: Purpose } | null;
  /** Failed attempts since the last reply. */
  faults: (ModelFault & { purpose: Purpose })[];
  /** The last request for a reply did not fit, and nothing has been compacted since. */
  overflowed: boolean;
  compactions: number;

  inspected: (Inspection & { call: string }) | null;
  /** The user said yes to the call that comes next. */
  approved: boolean;
  running: Call | null;
  /** A tool may have written outputs since they were last looked at. */
  outputsStale: boolean;

  reply: string;
  stop: Reply['stop'];
  steps: number;
  spend: Spend;
  denials: Denial[];
};

export type Turns = {
  queue: Prompt[];
  turn: Turn | null;
  /** A paused turn, while `/compact` runs in its place. */
  parked: Turn | null;
  question: { asked: Question; seq: number } | null;
  /** The prompt that was last reported on, and the `seq` of that report. */
  reported: { prompt: number; seq: number } | null;
};

export const NO_TURNS: Turns = { queue: [], turn: null, parked: null, question: null, reported: null };

function take(turns: Turns, seq: number): { queue: Prompt[]; prompt: Prompt | undefined } {
  return {
    queue: turns.queue.filter((prompt) => prompt.seq !== seq),
    prompt: turns.queue.find((prompt) => prompt.seq === seq),
  };
}

export function evolveTurns(before: Turns, event: Event): Turns {
  const turns = { ...before, turn: before.turn && evolveTurn(before.turn, event) };
  switch (event.type) {
    case 'prompt.received':
      return { ...turns, queue: [...turns.queue, { ...event.data, seq: event.seq, arguments: null }] };
    case 'prompt.prepared': {
      const typed = event.data.skills.length > 0 ? event.data.arguments : null;
      const queue = turns.queue.map((prompt) =>
        prompt.seq === event.data.prompt ? { ...prompt, arguments: typed } : prompt,
      );
      return { ...turns, queue };
    }
    case 'prompt.dropped':
      return { ...turns, queue: take(turns, event.data.prompt).queue };
    case 'turn.started': {
      const { queue, prompt } = take(turns, event.data.prompt);
      return prompt ? { ...turns, queue, turn: startedTurn(event.seq, prompt), parked: turns.turn } : turns;
    }
    case 'turn.resumed': {
      const { queue, prompt } = take(turns, event.data.prompt);
      return prompt && turns.turn ? { ...turns, queue, turn: { ...turns.turn, latest: prompt } } : turns;
    }
    case 'turn.paused':
      return { ...turns, reported: { prompt: event.data.prompt, seq: event.seq } };
    case 'turn.ended':
      return { ...turns, turn: turns.parked, parked: null, reported: { prompt: event.data.prompt, seq: event.seq } };
    case 'question.asked':
      return { ...turns, question: { asked: event.data, seq: event.seq } };
    case 'question.answered':
    case 'question.closed':
      return { ...turns, question: null };
    default:
      return turns;
  }
}

/** Whether a turn is running or a prompt is queued. */
export function isBusy({ turn, queue }: Turns): boolean {
  return queue.length > 0 || (turn !== null && !turn.paused);
}
