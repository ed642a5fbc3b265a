import { createHash } from 'node:crypto';
import type { Data, Event, EventType, Fact } from '../../shared/events/index.ts';
import type { MessageKind } from '../../shared/events/model.ts';
import type { Attachment } from '../../shared/events/turn.ts';
import type { Actor } from '../../shared/events/values.ts';
import { evolve, type Session } from './session.ts';
import type { Prompt } from './turn/turn.ts';

/** The events of one decision. Each is folded as it is added, so the next rule sees its effect. */
export class Draft {
  readonly events: Event[] = [];
  state: Session;
  readonly time: string;

  constructor(state: Session, time: string) {
    this.state = state;
    this.time = time;
  }

  add(fact: Fact): void {
    // The keys are in the order in which a stored event is read back, so that live and stored ones print alike.
    const event = Object.assign({ seq: this.state.seq + 1, type: fact.type, time: this.time }, fact);
    this.events.push(event);
    this.state = evolve(this.state, event);
  }

  emit<T extends EventType>(type: T, data: Data<T>, actor: Actor = 'daemon'): void {
    // The signature ties `data` to `type`, which the compiler forgets once T is a union.
    this.add({ type, actor, data } as Fact);
  }

  /** Tells the user. */
  notify(text: string): void {
    this.emit('notice.given', { text });
  }

  /** Tells the model. */
  say(kind: MessageKind, text: string, run: string | null = null): void {
    this.emit('message.added', { kind, parts: [{ type: 'text', text }], run });
  }

  /** Derived from the place in the log rather than drawn at random, so that a replay arrives at the same ids. */
  newId(kind: 'run' | 'invocation' | 'question'): string {
    return this.#digest(kind).slice(0, 16);
  }

  /** Likewise, as a UUID of version 8, which is for such uses. */
  newSessionId(): string {
    return this.#digest('session').replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
  }

  #digest(kind: string): string {
    return createHash('sha256').update(`${this.state.id}:${this.state.seq}:${kind}`).digest('hex');
  }
}

export function sendAttachments(draft: Draft, attachments: readonly Attachment[]): void {
  for (const { parts } of attachments) draft.emit('message.added', { kind: 'attachment', parts, run: null });
}

export function sendPrompt(draft: Draft, prompt: Prompt): void {
  draft.say('prompt', prompt.text);
  sendAttachments(draft, prompt.attachments);
}
