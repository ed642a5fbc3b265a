import type { Data, Event } from '../../../shared/events/index.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { Setup } from '../../../shared/events/session.ts';
import { addSpend, NO_SPEND } from '../../../shared/usage.ts';
import { evolveTurn, type Prompt, resumedTurn, startedTurn, type Turn } from './turn.ts';

type Answer = Data<'question.answered'>['answer'];

/** `seq` is that of its `question.asked`. */
type QuestionRecord = { asked: Question; seq: number } & (
  | { status: 'open' | 'closed' }
  | { status: 'answered'; prompt: number; answer: Answer }
);

export type Turns = {
  queue: Prompt[];
  /** Messages that wait for the turn's next step. They need no client, so they can wait behind a question too. */
  steering: Prompt[];
  turn: Turn | null;
  /** A paused turn, while `/compact` or a typed command runs in its place. */
  parked: Turn | null;
  /** The open ones, oldest first, and those that the current turn has settled. */
  questions: QuestionRecord[];
  /** The version of the rules that the last prompt was prepared under. */
  rules: number;
  /** The prompt that was last reported on, and the `seq` of that report. */
  reported: { prompt: number; seq: number } | null;
};

export const NO_TURNS: Turns = {
  queue: [],
  steering: [],
  turn: null,
  parked: null,
  questions: [],
  rules: 1,
  reported: null,
};

export const activeTurn = ({ turn }: Turns): Turn | null => (turn && !turn.paused ? turn : null);

const isOpen = ({ status }: QuestionRecord): boolean => status === 'open';

/** The one that the session shows. */
export const openQuestion = ({ questions }: Turns): QuestionRecord | undefined => questions.find(isOpen);

/** What the turn's own prompt answered to a flow's question, if it met one. */
export function flowAnswer({ questions, turn }: Turns): Answer | null {
  const answered = questions.filter((question) => question.status === 'answered');
  return answered.find(({ prompt }) => prompt === turn?.prompt.seq)?.answer ?? null;
}

function take(turns: Turns, seq: number): { queue: Prompt[]; prompt: Prompt | undefined } {
  return {
    queue: turns.queue.filter((prompt) => prompt.seq !== seq),
    prompt: turns.queue.find((prompt) => prompt.seq === seq),
  };
}

function evolveQuestions({ questions, parked }: Turns, event: Event): QuestionRecord[] {
  switch (event.type) {
    case 'question.asked':
      return [...questions, { asked: event.data, seq: event.seq, status: 'open' }];
    case 'question.answered': {
      const { id, prompt, answer } = event.data;
      return questions.map((one) => (one.asked.id === id ? { ...one, status: 'answered', prompt, answer } : one));
    }
    case 'question.closed':
      return questions.map((one) => (one.asked.id === event.data.id ? { ...one, status: 'closed' } : one));
    case 'turn.ended':
      return parked ? questions : questions.filter(isOpen);
    default:
      return questions;
  }
}

export function evolveTurns(before: Turns, event: Event, setup: Setup | null): Turns {
  const turn = before.turn && evolveTurn(before.turn, event, setup);
  const turns = { ...before, turn, questions: evolveQuestions(before, event) };
  switch (event.type) {
    case 'prompt.received':
      return {
        ...turns,
        queue: [...turns.queue, { ...event.data, seq: event.seq, arguments: null, time: event.time }],
      };
    case 'prompt.prepared': {
      const typed = event.data.skills.length > 0 ? event.data.arguments : null;
      const queue = turns.queue.map((prompt) =>
        prompt.seq === event.data.prompt ? { ...prompt, arguments: typed } : prompt,
      );
      return { ...turns, queue, rules: event.data.rules };
    }
    case 'prompt.held': {
      const { queue, prompt } = take(turns, event.data.prompt);
      return { ...turns, queue, steering: turns.steering.concat(prompt ?? []) };
    }
    case 'prompt.joined':
    case 'prompt.dropped': {
      const steering = turns.steering.filter(({ seq }) => seq !== event.data.prompt);
      return { ...turns, queue: take(turns, event.data.prompt).queue, steering };
    }
    case 'turn.started': {
      const { queue, prompt } = take(turns, event.data.prompt);
      return prompt
        ? { ...turns, queue, turn: startedTurn(event.seq, prompt, turns.rules), parked: turns.turn }
        : turns;
    }
    case 'turn.resumed': {
      const { queue, prompt } = take(turns, event.data.prompt);
      return prompt && turns.turn ? { ...turns, queue, turn: resumedTurn(turns.turn, prompt) } : turns;
    }
    case 'turn.paused':
      return { ...turns, reported: { prompt: event.data.prompt, seq: event.seq } };
    case 'turn.ended': {
      const reported = turn?.latest.options.leaves ? turns.reported : { prompt: event.data.prompt, seq: event.seq };
      return { ...turns, turn: turns.parked, parked: null, reported };
    }
    default:
      return turns;
  }
}

/** Whether a turn is running or a prompt is queued. */
export const isBusy = (turns: Turns): boolean => turns.queue.length > 0 || activeTurn(turns) !== null;

/** A prompt's hooks run before its turn does, so what they cost waits with it. */
export function withSideSpend(turns: Turns, event: Event): Turns {
  if (event.type !== 'model.responded') return turns;
  const turn = activeTurn(turns);
  if (turn) return { ...turns, turn: { ...turn, spend: addSpend(turn.spend, event.data) } };
  const paid = (prompt: Prompt): Prompt => ({ ...prompt, spend: addSpend(prompt.spend ?? NO_SPEND, event.data) });
  return { ...turns, queue: turns.queue.map((prompt, index) => (index === 0 ? paid(prompt) : prompt)) };
}
