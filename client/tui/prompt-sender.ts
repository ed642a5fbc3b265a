import { messageOf, refusal } from '../../shared/errors.ts';
import type { Event } from '../../shared/events/index.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { Item, Target } from '../../shared/protocol/methods.ts';
import type { Client } from '../connection/client.ts';
import { newCommandId } from '../connection/client.ts';
import { type Block, note } from '../conversation/view.ts';
import { FollowedSession } from './followed-session.ts';

export type OutgoingPrompt = {
  text: string;
  /** What was typed for it, such as a choice's number. */
  typed?: string;
  /** The question that was on screen. */
  answers?: string | undefined;
  remember?: true;
  /** Stands in for the sender's own. */
  target?: Target;
};

type Listener = {
  show(blocks: Block[]): void;
  /** A question that has been shown was answered with this text, from any terminal. */
  answered(question: string, text: string): void;
  /** A prompt of this terminal was not run. One that was refused is in no log. */
  giveBack(text: string, cause: 'refused' | 'dropped'): void;
};

/** Sends this terminal's prompts to one session, and follows that session once it exists. */
export class PromptSender {
  session: FollowedSession | null = null;
  /** When the prompt that is not stored yet was sent. */
  sendingSince: number | null = null;
  /** The model that the next prompt changes to. */
  nextModel: string | undefined;
  options: TurnOptions;
  readonly #client: Client;
  readonly #listener: Listener;
  #target: Target;
  #files: string[];
  /** This terminal's prompts by `seq`, and the dropped ones. Either news may come first, on its own connection. */
  readonly #sent = new Map<number, string>();
  readonly #dropped = new Set<number>();
  /** The texts of the prompts, from any terminal, that may yet answer a question. */
  readonly #received = new Map<number, string>();
  /** Commands leave one at a time, so that they arrive in the order typed. */
  #outbox: Promise<void> = Promise.resolve();

  constructor(client: Client, listener: Listener, start: { target: Target; options: TurnOptions; files: string[] }) {
    this.#client = client;
    this.#listener = listener;
    this.#target = start.target;
    this.#files = start.files;
    this.options = start.options;
    this.nextModel = start.options.model;
  }

  get isRunning(): boolean {
    return this.sendingSince !== null || Boolean(this.session?.conversation.turn);
  }

  /** Resolves once all that was typed has been sent. */
  get sent(): Promise<void> {
    return this.#outbox;
  }

  follow(id: string): void {
    if (this.session?.id === id) return;
    this.session?.close();
    this.session = new FollowedSession(this.#client, id, (blocks, events) => this.#take(blocks, events));
  }

  useModel(model: string): void {
    const { provider } = this.options;
    this.options = { ...this.options, model, provider: [model, provider].includes('echo') ? undefined : provider };
    this.nextModel = model;
  }

  send(prompt: OutgoingPrompt): void {
    this.#enqueue(async () => {
      this.sendingSince = Date.now();
      this.#listener.show([]);
      try {
        await this.#deliver(prompt);
      } catch (error) {
        this.#listener.giveBack(prompt.typed ?? prompt.text, 'refused');
        throw error;
      } finally {
        this.sendingSince = null;
      }
    });
  }

  /** Cancels the turn that is on screen, or else whatever waits. */
  cancel(): void {
    const prompt = this.session?.conversation.turn?.prompt;
    this.#enqueue(async () => {
      const session = this.session?.id;
      if (session) await this.#client.request('cancel', { command: newCommandId(), session, prompt });
    });
  }

  /** Resolves once all that was typed has been sent. A running turn goes on. */
  async close(): Promise<void> {
    await this.#outbox;
    this.session?.close();
  }

  #enqueue(command: () => Promise<void>): void {
    this.#outbox = this.#outbox.then(command).then(
      () => this.#listener.show([]),
      (error: unknown) => this.#listener.show([note('error', messageOf(error))]),
    );
  }

  async #deliver({ text, answers, remember, target }: OutgoingPrompt): Promise<void> {
    const seen = answers || target ? undefined : await this.#lastSeqUnasked();
    const params = {
      command: newCommandId(),
      text,
      target: target ?? { ...this.#target, answer: answers, seen },
      options: { ...this.options, remember },
      files: this.#files,
      detach: true,
    };
    await this.#client.request('prompt', params, (item) => this.#acknowledge(item, text));
  }

  /** A prompt must not answer a question that has yet to reach this screen. */
  async #lastSeqUnasked(): Promise<number | undefined> {
    if (!this.session) return undefined;
    const { question, state, last_seq } = await this.#client.request('status', { session: this.session.id });
    if (!question) return last_seq;
    // While a prompt is queued or running, the question is already being answered or closed.
    if (state === 'running') return 0;
    throw refusal('Not sent: a question came first. Enter sends it as the answer.');
  }

  #acknowledge(item: Item, text: string): void {
    if (item.kind === 'notice') this.#listener.show([note('notice', item.text)]);
    if (item.kind !== 'accepted') return;
    this.#target = { resume: item.session_id };
    this.#files = [];
    this.nextModel = undefined;
    this.#sent.set(item.seq, text);
    this.#returnDropped(item.seq);
    this.follow(item.session_id);
  }

  #take(blocks: Block[], events: Event[]): void {
    this.#listener.show(blocks);
    for (const { seq, type, data } of events) {
      if (type === 'prompt.received') this.#received.set(seq, data.text);
      if (type === 'question.answered') this.#listener.answered(data.id, this.#received.get(data.prompt) ?? '');
      if (type === 'turn.paused' || type === 'turn.ended') this.#received.delete(data.prompt);
      if (type === 'turn.started' || type === 'turn.resumed') this.#sent.delete(data.prompt);
      if (type !== 'prompt.dropped') continue;
      this.#dropped.add(data.prompt);
      this.#returnDropped(data.prompt);
    }
  }

  #returnDropped(seq: number): void {
    const text = this.#sent.get(seq);
    if (text !== undefined && this.#dropped.delete(seq)) this.#listener.giveBack(text, 'dropped');
  }
}
