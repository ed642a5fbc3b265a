import { EventEmitter, once } from 'node:events';
import type * as acp from '@agentclientprotocol/sdk';
import { failure, isRefusal, messageOf, refusal } from '../../shared/errors.ts';
import type { Event } from '../../shared/events/index.ts';
import type { Question } from '../../shared/events/question.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { PermissionMode } from '../../shared/events/values.ts';
import type { Item } from '../../shared/protocol/methods.ts';
import type { StatusView, TurnEnd } from '../../shared/protocol/views.ts';
import { type Client, newCommandId } from '../connection/client.ts';
import { leaveSession } from '../connection/leaving.ts';
import type { Block } from '../conversation/view.ts';
import { FollowedSession } from '../followed-session.ts';
import { warn } from '../terminal/output.ts';
import { modeState } from './modes.ts';
import { PromptFiles } from './prompt.ts';
import { type Answer, askEditor, type Peer } from './questions.ts';
import { Transcript } from './transcript.ts';

/** An editor's prompt lasts through each question that the editor can ask, and so may span several turns. */
type Exchange = { files: PromptFiles; isCancelled: boolean; over?: Promise<unknown> };

const WAITING = 3;

/** One session in an editor. All that it shows comes from the log, whichever client caused it. */
export class EditorSession {
  /** As the editor was last told. */
  mode: PermissionMode;
  readonly #peer: Peer;
  readonly #client: Client;
  readonly #options: TurnOptions;
  readonly #transcript = new Transcript((update) => this.#update(update));
  readonly #changes = new EventEmitter();
  /** Null until the session is stored, which its first prompt does. */
  #followed: FollowedSession | null = null;
  #exchange: Exchange | null = null;
  /** The last `seq` that the editor has been told of. */
  #seen = 0;
  #isReplaying = false;
  #isClosed = false;
  /** The `seq` of the editor's latest prompt or answer, which it need not be shown. */
  #own: number | undefined;
  /** While a prompt is on its way, its `seq` is unknown, and prompts from the log wait here. */
  #unsorted: Block[] | null = null;
  #toldQuestion: string | undefined;
  #skills = '';

  constructor(peer: Peer, client: Client, options: TurnOptions) {
    this.#peer = peer;
    this.#client = client;
    this.#options = options;
    this.mode = options.permission_mode ?? 'default';
  }

  /** For a new session, whose mode may come from settings. */
  async readMode(): Promise<void> {
    // A prompt fails for the same cause, and reports it.
    const found = await this.#client.request('locate', { target: {}, options: this.#options }).catch(() => null);
    this.mode = found?.mode ?? this.mode;
  }

  async replay(): Promise<void> {
    this.#isReplaying = true;
    this.#follow();
    const { mode } = await this.#catchUp();
    this.#isReplaying = false;
    this.mode = this.#options.permission_mode ?? mode;
    await this.offerSkills();
  }

  async offerSkills(): Promise<void> {
    const { plugin_dirs, settings } = this.#options;
    const session = this.#followed?.id;
    // A prompt fails for the same cause, and reports it.
    const skills = await this.#client.request('skills', { session, plugin_dirs, settings }).catch(() => []);
    const availableCommands = skills.map(({ name, description }) => ({
      name,
      description,
      input: { hint: 'arguments' },
    }));
    if (JSON.stringify(availableCommands) === this.#skills) return;
    this.#skills = JSON.stringify(availableCommands);
    this.#update({ sessionUpdate: 'available_commands_update', availableCommands });
  }

  async prompt(blocks: readonly acp.ContentBlock[]): Promise<acp.StopReason> {
    if (this.#exchange?.isCancelled) await this.#exchange.over;
    if (this.#exchange) throw refusal('this session is still at work on a prompt. Wait for it, or cancel it.');
    const exchange: Exchange = { files: new PromptFiles(), isCancelled: false };
    this.#exchange = exchange;
    const work = this.#converse(blocks, exchange).finally(() => {
      exchange.files.remove();
      this.#exchange = null;
      this.#tellQuestion();
    });
    exchange.over = work.catch(() => {});
    return work;
  }

  cancel(): void {
    if (!this.#exchange) return;
    this.#exchange.isCancelled = true;
    this.#changes.emit('change');
  }

  /** For the turn that is under way, and the editor's later ones. */
  async useMode(mode: PermissionMode): Promise<void> {
    this.#options.permission_mode = mode;
    this.#showMode(mode);
    await this.#until(() => this.#unsorted === null);
    if (this.#followed) await this.#client.request('mode', { ...this.#command(), mode });
  }

  close(): void {
    this.#isClosed = true;
    this.#exchange?.files.remove();
    this.#followed?.close();
  }

  async leave(): Promise<void> {
    this.close();
    if (this.#own !== undefined) await leaveSession(this.#client, this.#peer.id, 'other', this.#options);
  }

  async #converse(blocks: readonly acp.ContentBlock[], exchange: Exchange): Promise<acp.StopReason> {
    const { id } = this.#peer;
    const target = this.#followed ? { resume: id, seen: this.#seen } : { id };
    const prompt = { ...exchange.files.read(blocks, this.#client.place.env), target };
    this.#transcript.beginReply();
    let end = await this.#run((turn, onItem) => this.#client.request('prompt', { ...turn, ...prompt }, onItem));
    for (let last: string | undefined; end.exit === WAITING && end.result.question && !exchange.isCancelled; ) {
      const { question } = end.result;
      // It was closed elsewhere, and no turn followed.
      if (question.id === last && !this.#isOpen(question)) break;
      last = question.id;
      const next = await this.#pastQuestion(question, exchange);
      if (!next) break;
      end = next;
    }
    const { question } = end.result;
    if (exchange.isCancelled && question && this.#isOpen(question))
      await this.#client.request('cancel', this.#command());
    const [status] = await Promise.all([this.#catchUp(), this.offerSkills()]);
    this.#showMode(status.question ? this.mode : (this.#options.permission_mode ?? status.mode));
    if (exchange.isCancelled || end.exit === 130) return 'cancelled';
    if (end.result.subtype === 'error_max_turns') return 'max_turn_requests';
    if (end.error !== null) throw failure(end.error);
    return 'end_turn';
  }

  /** Sends what begins a turn, and waits until the editor has been told how it ended. */
  async #run(
    send: (turn: { command: string; options: TurnOptions }, onItem: (item: Item) => void) => Promise<TurnEnd | null>,
  ): Promise<TurnEnd> {
    this.#unsorted = [];
    const sort = (): void => {
      const prompts = this.#unsorted ?? [];
      this.#unsorted = null;
      this.#take(prompts, []);
    };
    const sent = send({ command: newCommandId(), options: this.#options }, (item) => {
      if (item.kind === 'notice') this.#transcript.remark(item.text);
      if (item.kind !== 'accepted') return;
      this.#own = item.seq;
      this.#follow();
      sort();
    });
    return this.#ending(sent.finally(sort), () => this.#own);
  }

  /** Meanwhile it passes on a cancel, of that `prompt` alone where it is known. */
  async #ending(turn: Promise<TurnEnd | null>, prompt: () => number | undefined): Promise<TurnEnd> {
    let isOver = false;
    const ended = turn.finally(() => {
      isOver = true;
      this.#changes.emit('change');
    });
    const cancelling = async (): Promise<void> => {
      await this.#until(() => isOver || Boolean(this.#exchange?.isCancelled && this.#followed && !this.#unsorted));
      if (!isOver) await this.#client.request('cancel', { ...this.#command(), prompt: prompt() });
    };
    const [end] = await Promise.all([ended, cancelling()]);
    if (!end) throw failure('the daemon did not say how the turn ended. See annal status.');
    await this.#catchUp();
    return end;
  }

  /** The turn that follows the answer, whoever gives it. Null if there is none to wait for. */
  async #pastQuestion(question: Question, exchange: Exchange): Promise<TurnEnd | null> {
    const given = this.#isOpen(question) ? await this.#ask(question, exchange) : null;
    if (exchange.isCancelled || this.#isClosed) return null;
    if (!this.#isOpen(question)) return this.#turnAfter(question);
    if (!given) return null;
    const { answer, options } = given;
    if (options?.permission_mode) this.#options.permission_mode = options.permission_mode;
    return this.#run((turn, onItem) => {
      const params = { ...turn, options: { ...turn.options, ...options }, question: question.id, answer };
      return this.#client.request('answer', params, onItem);
    }).catch(async (error: unknown) => {
      // Another client may have been a moment quicker.
      const status = await this.#catchUp();
      if (!isRefusal(error)) throw error;
      if (status.question?.id === question.id && status.state !== 'running') throw error;
      return this.#turnAfter(question);
    });
  }

  /** For a question that was answered elsewhere. `annal approve` begins no turn, so its run is carried on from here. */
  async #turnAfter(question: Question): Promise<TurnEnd> {
    const { state, runs } = await this.#catchUp();
    const run = question.kind === 'approve' && runs.find(({ id, ended }) => id === question.run && !ended)?.id;
    if (run && state === 'idle')
      return this.#run((turn, onItem) => this.#client.request('resume', { ...turn, run }, onItem));
    const attached = this.#client.request('attach', { session: this.#peer.id, after: this.#seen });
    return this.#ending(attached, () => this.#followed?.conversation.turn?.prompt);
  }

  /** Null for anything but an answer that was offered. The request is withdrawn if the question closes first. */
  async #ask(question: Question, exchange: Exchange): Promise<Answer | null> {
    const withdrawn = new AbortController();
    const toolCall = this.#transcript.toolCallOf(question);
    let isOver = false;
    const asked = askEditor(this.#peer, this.#client, { question, toolCall }, withdrawn.signal).catch(
      (error: unknown) => {
        if (!withdrawn.signal.aborted && !this.#isClosed) warn(`the editor could not ask: ${messageOf(error)}`);
        return null;
      },
    );
    const moot = this.#until(() => isOver || exchange.isCancelled || !this.#isOpen(question));
    await Promise.race([asked, moot, this.#followed?.ended]);
    isOver = true;
    withdrawn.abort();
    const answer = await asked;
    if (answer !== 'cancelled') return answer;
    this.cancel();
    return null;
  }

  #isOpen({ id }: Question): boolean {
    return this.#followed?.conversation.question?.id === id;
  }

  #follow(): void {
    const onNews = (blocks: Block[], events: Event[]): void => this.#take(blocks, events);
    this.#followed ??= new FollowedSession(this.#client, this.#peer.id, onNews, Number.POSITIVE_INFINITY);
  }

  #take(blocks: Block[], events: Event[]): void {
    const { conversation, status } = this.#followed ?? {};
    // How the editor's own prompt ended is in the response to it.
    const endsOwn = events.some(({ type, data }) => type === 'turn.ended' && data.prompt === this.#own);
    const isNews = (block: Block): boolean => {
      if (block.kind === 'note') return !(endsOwn && (block.topic === 'error' || block.topic === 'stop'));
      if (block.kind === 'prompt') this.#unsorted?.push(block);
      return block.kind !== 'prompt' || (!this.#unsorted && block.seq !== this.#own);
    };
    if (conversation && status) this.#transcript.take(blocks.filter(isNews), events, conversation, status);
    for (const { type, data } of this.#isReplaying ? [] : events) {
      if (type !== 'mode.changed') continue;
      // A plan has been approved, perhaps elsewhere.
      if (!data.by && data.mode !== 'plan' && this.#options.permission_mode === 'plan')
        this.#options.permission_mode = 'default';
      this.#showMode(data.mode);
    }
    this.#seen = events.at(-1)?.seq ?? this.#seen;
    if (!this.#exchange) this.#tellQuestion();
    this.#changes.emit('change');
  }

  /** With no prompt of the editor's under way, an open question is text. */
  #tellQuestion(): void {
    const { conversation, status } = this.#followed ?? {};
    const question = status && !conversation?.isBusy && conversation?.question;
    if (!question || question.id === this.#toldQuestion) return;
    this.#toldQuestion = question.id;
    this.#transcript.askInWords(question);
  }

  /** Waits until the editor has been told all that is in the log now. */
  async #catchUp(): Promise<StatusView> {
    const status = await this.#client.request('status', { session: this.#peer.id });
    await Promise.race([this.#until(() => this.#seen >= status.last_seq), this.#followed?.ended]);
    if (this.#seen < status.last_seq) throw failure(this.#followed?.trouble ?? 'the session has been closed.');
    this.#transcript.showPlan(status);
    return status;
  }

  async #until(isSo: () => boolean): Promise<void> {
    while (!isSo()) await once(this.#changes, 'change');
  }

  #showMode(mode: PermissionMode): void {
    if (mode === this.mode) return;
    this.mode = mode;
    this.#update({ sessionUpdate: 'current_mode_update', currentModeId: mode });
    this.#update({ sessionUpdate: 'config_option_update', configOptions: modeState(mode).configOptions });
  }

  #command(): { command: string; session: string } {
    return { command: newCommandId(), session: this.#peer.id };
  }

  #update(update: acp.SessionUpdate): void {
    // It fails only once the editor has gone.
    this.#peer.editor.notify('session/update', { sessionId: this.#peer.id, update }).catch(() => {});
  }
}
