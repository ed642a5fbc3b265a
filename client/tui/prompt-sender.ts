import { messageOf, refusal } from '../../shared/errors.ts';
import type { Event } from '../../shared/events/index.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { PermissionMode } from '../../shared/events/values.ts';
import type { Item, Target } from '../../shared/protocol/methods.ts';
import { grouped } from '../../shared/wording.ts';
import { type Client, newCommandId } from '../connection/client.ts';
import { type Block, note } from '../conversation/view.ts';
import { FollowedSession } from '../followed-session.ts';

export type OutgoingPrompt = {
  text: string;
  /** What was typed for it, such as a choice's number. */
  typed?: string;
  /** The question that was on screen. */
  answers?: string | undefined;
  remember?: 'session' | 'project' | undefined;
  /** The mode that goes with this answer, and stays. */
  mode?: PermissionMode | undefined;
  /** It is a command of the user's own. */
  shell?: true;
  /** It is not to join a turn that is under way. */
  afterTurn?: true;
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
  /** Where the next prompt goes. */
  target: Target;
  /** What waits for the turn's end. It waits here, since in the daemon's queue it would end the turn at its next question. */
  readonly later: OutgoingPrompt[] = [];
  readonly #client: Client;
  readonly #listener: Listener;
  #files: string[];
  /** This terminal's prompts by `seq`, and the dropped ones. Either news may come first, on its own connection. */
  readonly #sent = new Map<number, string>();
  readonly #dropped = new Set<number>();
  /** Those that began before their acceptance arrived. */
  readonly #begun = new Set<number>();
  /** The texts of the prompts, from any terminal, that may yet answer a question. */
  readonly #received = new Map<number, string>();
  #hasPast = false;
  /** How many prompts are on their way. */
  #sending = 0;
  /** Commands leave one at a time, so that they arrive in the order typed. */
  #outbox: Promise<void> = Promise.resolve();

  constructor(client: Client, listener: Listener, start: { target: Target; options: TurnOptions; files: string[] }) {
    this.#client = client;
    this.#listener = listener;
    this.target = start.target;
    this.#files = start.files;
    this.options = start.options;
    this.nextModel = start.options.model;
  }

  get isRunning(): boolean {
    return this.sendingSince !== null || Boolean(this.session?.conversation.isWorking);
  }

  get mode(): PermissionMode {
    const { status, conversation } = this.session ?? {};
    const isOfTurn = conversation?.turn || ['permission', 'ask', 'plan'].includes(conversation?.question?.kind ?? '');
    return (isOfTurn ? status?.mode : undefined) ?? this.options.permission_mode ?? status?.mode ?? 'default';
  }

  /** A turn runs or is about to, as far as this terminal can know. */
  get #isBusy(): boolean {
    const conversation = this.session?.conversation;
    return (
      this.#sending > 0 ||
      Boolean(conversation?.isBusy) ||
      [...this.#sent.keys()].some((seq) => !conversation?.steering.has(seq))
    );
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

  /** For the turn that is under way, and the later ones of this terminal. */
  useMode(mode: PermissionMode): void {
    this.options = { ...this.options, permission_mode: mode };
    if (this.session?.status) this.session.status = { ...this.session.status, mode };
    this.#enqueue(async () => {
      const session = this.session?.id;
      if (session) await this.#client.request('mode', { command: newCommandId(), session, mode });
    });
  }

  /** During a turn, words join it. A skill or a command needs a turn of its own, unless it is one that stops this one. */
  send(prompt: OutgoingPrompt): void {
    const { text, answers, shell, afterTurn, mode } = prompt;
    const isStop = /^\/(cancel|restart)$/.test(text);
    const isSlash = text.startsWith('/');
    const meetsTurn = this.#isBusy && !answers && !isStop;
    if ((meetsTurn && (shell || isSlash || afterTurn)) || (afterTurn && this.session?.conversation.question)) {
      this.later.push(prompt);
      this.#listener.show([]);
      return;
    }
    if (mode && this.session?.conversation.question?.kind === 'plan')
      this.options = { ...this.options, permission_mode: mode };
    else if (mode) this.useMode(mode);
    this.#sending++;
    this.#enqueue(async () => {
      this.sendingSince = Date.now();
      this.#listener.show([]);
      try {
        await this.#deliver(prompt, meetsTurn);
      } catch (error) {
        this.#listener.giveBack(prompt.typed ?? prompt.text, 'refused');
        throw error;
      } finally {
        this.sendingSince = null;
        this.#sending--;
        this.#sendLater();
      }
    });
  }

  /** This terminal's steering messages that have not joined their turn. */
  get #undelivered(): number[] {
    return [...this.#sent.keys()].filter((seq) => this.session?.conversation.steering.has(seq));
  }

  get canTakeBack(): boolean {
    return this.later.length + this.#undelivered.length > 0;
  }

  /** The last message that is still waiting returns to the editor. */
  takeBack(): void {
    const queued = this.later.pop();
    if (queued) this.#listener.giveBack(queued.typed ?? queued.text, 'dropped');
    else this.#cancel(this.#undelivered.at(-1));
  }

  #sendLater(): void {
    const next = this.#isBusy || this.session?.conversation.question ? undefined : this.later.shift();
    if (next) this.send(next);
  }

  /** Cancels the turn that is on screen, or else whatever waits. */
  cancel(): void {
    while (this.later.length > 0) this.takeBack();
    this.#cancel(this.session?.conversation.turn?.prompt);
  }

  #cancel(prompt: number | undefined): void {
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

  async #deliver({ text, typed, answers, remember, shell, target }: OutgoingPrompt, steer: boolean): Promise<void> {
    const seen = answers || target || steer || shell ? undefined : await this.#lastSeqUnasked();
    const params = {
      command: newCommandId(),
      text,
      target: target ?? { ...this.target, answer: answers, seen },
      options: { ...this.options, remember, shell, steer: steer || undefined, stays: true },
      files: this.#files,
      detach: true,
    };
    await this.#client.request('prompt', params, (item) => this.#acknowledge(item, shell ? (typed ?? text) : text));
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
    this.target = { resume: item.session_id };
    this.#files = [];
    this.nextModel = undefined;
    if (!this.#begun.delete(item.seq)) this.#sent.set(item.seq, text);
    this.#returnDropped();
    this.follow(item.session_id);
  }

  #take(blocks: Block[], events: Event[]): void {
    const { id, skipped = 0 } = this.session ?? {};
    const remark = `The first ${grouped(skipped)} events are not shown. For all of them: annal log ${id}`;
    const opens = skipped > 0 && events[0]?.seq === skipped + 1;
    this.#listener.show(opens ? [note('aside', remark), ...blocks] : blocks);
    for (const { seq, type, data } of events) {
      if (type === 'prompt.received') this.#received.set(seq, data.text);
      if (type === 'question.answered') this.#listener.answered(data.id, this.#received.get(data.prompt) ?? '');
      if (type === 'turn.paused' || type === 'turn.ended') this.#received.delete(data.prompt);
      const begins = type === 'turn.started' || type === 'turn.resumed' || type === 'prompt.joined';
      if (begins && !this.#sent.delete(data.prompt) && this.#sending > 0) this.#begun.add(data.prompt);
      // Another terminal has approved the plan.
      if (
        type === 'mode.changed' &&
        !data.by &&
        data.mode !== 'plan' &&
        this.#hasPast &&
        this.options.permission_mode === 'plan'
      )
        this.options = { ...this.options, permission_mode: 'default' };
      if (type !== 'prompt.dropped') continue;
      this.#dropped.add(data.prompt);
      this.#returnDropped();
    }
    this.#hasPast ||= events.length > 0;
    this.#sendLater();
  }

  /** Each goes back above the one before. So all that a turn's end drops go together, last first. */
  #returnDropped(): void {
    if (this.#undelivered.length > 0 && !this.session?.conversation.canBeSteered) return;
    for (const [seq, text] of [...this.#sent].reverse()) {
      if (!this.#dropped.delete(seq)) continue;
      this.#sent.delete(seq);
      this.#listener.giveBack(text, 'dropped');
    }
  }
}
