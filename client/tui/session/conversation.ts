import { messageOf, refusal } from '../../../shared/errors.ts';
import type { Event } from '../../../shared/events/index.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import type { Item, Target } from '../../../shared/protocol/methods.ts';
import { newCommandId } from '../../requests/request.ts';
import { type Block, note } from './block.ts';
import type { Line } from './line.ts';
import { Watch } from './watch.ts';

export type Message = {
  text: string;
  /** What was typed for it, such as a choice's number. */
  typed?: string;
  /** The question that was on screen. */
  answers?: string | undefined;
  remember?: true;
  /** Stands in for the conversation's own. */
  target?: Target;
};

type Listener = {
  show(blocks: Block[]): void;
  /** A prompt was sent, from any terminal. */
  heard(text: string): void;
  /** A prompt of this terminal was not run. */
  giveBack(text: string): void;
};

/** This terminal's part in one session: what it sends, and the watch on what comes of it. */
export class Conversation {
  watch: Watch | null = null;
  /** When the prompt that is not stored yet was sent. */
  sendingSince: number | null = null;
  /** The model that the next prompt changes to. */
  nextModel: string | undefined;
  options: TurnOptions;
  readonly #line: Line;
  readonly #listener: Listener;
  #target: Target;
  #files: string[];
  /** This terminal's prompts by `seq`, and the dropped ones. Either news may come first, on its own connection. */
  readonly #sent = new Map<number, string>();
  readonly #dropped = new Set<number>();
  /** Commands leave one at a time, so that they arrive in the order typed. */
  #outbox: Promise<void> = Promise.resolve();

  constructor(line: Line, listener: Listener, start: { target: Target; options: TurnOptions; files: string[] }) {
    this.#line = line;
    this.#listener = listener;
    this.#target = start.target;
    this.#files = start.files;
    this.options = start.options;
    this.nextModel = start.options.model;
  }

  get isRunning(): boolean {
    return this.sendingSince !== null || Boolean(this.watch?.present.turn);
  }

  follow(session: string): void {
    if (this.watch?.id === session) return;
    this.watch?.stop();
    this.watch = new Watch(session, { onNews: (blocks, events) => this.#take(blocks, events) });
  }

  useModel(model: string): void {
    const { provider } = this.options;
    this.options = { ...this.options, model, provider: [model, provider].includes('echo') ? undefined : provider };
    this.nextModel = model;
  }

  send(message: Message): void {
    this.#enqueue(async () => {
      this.sendingSince = Date.now();
      this.#listener.show([]);
      try {
        await this.#deliver(message);
      } catch (error) {
        this.#listener.giveBack(message.typed ?? message.text);
        throw error;
      } finally {
        this.sendingSince = null;
      }
    });
  }

  /** Cancels the turn that is on screen, or else whatever waits. */
  cancel(): void {
    const prompt = this.watch?.present.turn?.prompt;
    this.#enqueue(async () => {
      if (this.watch) await this.#line.insist('cancel', { command: newCommandId(), session: this.watch.id, prompt });
    });
  }

  /** Resolves once all that was typed has been sent. A running turn goes on. */
  async close(): Promise<void> {
    await this.#outbox;
    this.watch?.stop();
  }

  #enqueue(command: () => Promise<void>): void {
    this.#outbox = this.#outbox.then(command).then(
      () => this.#listener.show([]),
      (error: unknown) => this.#listener.show([note('error', messageOf(error))]),
    );
  }

  async #deliver({ text, answers, remember, target }: Message): Promise<void> {
    const seen = answers || target ? undefined : await this.#lastSeqUnasked();
    const params = {
      command: newCommandId(),
      text,
      target: target ?? { ...this.#target, answer: answers, seen },
      options: { ...this.options, remember },
      files: this.#files,
      detach: true,
    };
    await this.#line.insist('prompt', params, (item) => this.#acknowledge(item, text));
  }

  /** A prompt must not answer a question that has yet to reach this screen. */
  async #lastSeqUnasked(): Promise<number | undefined> {
    if (!this.watch) return undefined;
    const { question, state, last_seq } = await this.#line.insist('status', { session: this.watch.id });
    if (!question) return last_seq;
    // While a prompt is queued or running, the question is already being answered or closed.
    if (state === 'running') return 0;
    throw refusal('Not sent: a question came first. Enter sends it as the answer.');
  }

  #acknowledge(item: Item, text: string): void {
    if (item.kind === 'notice') this.#listener.show([note('warning', item.text)]);
    if (item.kind !== 'accepted') return;
    this.#target = { resume: item.session_id };
    this.#files = [];
    this.nextModel = undefined;
    this.#sent.set(item.seq, text);
    this.#returnDropped(item.seq);
    this.follow(item.session_id);
  }

  #take(blocks: Block[], events: Event[]): void {
    for (const { type, data } of events) {
      if (type === 'prompt.received') this.#listener.heard(data.text);
      if (type === 'turn.started' || type === 'turn.resumed') this.#sent.delete(data.prompt);
      if (type !== 'prompt.dropped') continue;
      this.#dropped.add(data.prompt);
      this.#returnDropped(data.prompt);
    }
    this.#listener.show(blocks);
  }

  #returnDropped(seq: number): void {
    const text = this.#sent.get(seq);
    if (text !== undefined && this.#dropped.delete(seq)) this.#listener.giveBack(text);
  }
}
