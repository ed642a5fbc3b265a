import type { Data, Event } from '../../../shared/events/index.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { StatusView } from '../../../shared/protocol/views.ts';
import type { Call } from './block.ts';

/** `prompt` is unknown for a turn that began before the part of the log that was read. */
type Turn = { prompt?: number; since: number; stopping?: true };

/** What is going on in a session now, folded from its events. */
export class Present {
  turn: Turn | null = null;
  question: Question | null = null;
  /** The reply that is streaming. */
  reply = '';
  summarising = false;
  /** The prompts that have not begun to run, by `seq`. */
  readonly queue = new Map<number, Data<'prompt.received'>>();
  /** The calls that are running, outermost first. */
  readonly calls = new Map<string, Call>();

  apply(event: Event): void {
    switch (event.type) {
      case 'prompt.received':
        this.queue.set(event.seq, event.data);
        break;
      case 'prompt.dropped':
        this.queue.delete(event.data.prompt);
        break;
      case 'turn.started':
      case 'turn.resumed':
        this.queue.delete(event.data.prompt);
        this.turn = { prompt: event.data.prompt, since: Date.parse(event.time) };
        break;
      case 'turn.stopping':
        if (this.turn) this.turn.stopping = true;
        break;
      case 'turn.paused':
      case 'turn.ended':
        this.turn = null;
        break;
      case 'question.asked':
        this.question = event.data;
        break;
      case 'question.answered':
      case 'question.closed':
        this.question = null;
        break;
      case 'model.requested':
      case 'model.responded':
      case 'model.failed':
        this.reply = '';
        this.summarising = event.type === 'model.requested' && event.data.purpose === 'summary';
        break;
      case 'tool.started':
        this.calls.set(event.data.call, event.data);
        break;
      case 'tool.finished':
      case 'tool.refused':
        this.calls.delete(event.data.call);
        break;
    }
  }

  /** The events that were read may begin in mid-turn, and an imported log may end in one that will never go on. */
  agreeWith({ state, question }: StatusView, now: number): void {
    this.question = question;
    if (state === 'running') this.turn ??= { since: now };
    else {
      this.turn = null;
      this.queue.clear();
    }
  }
}
