import type { Hook } from '../../shared/events/hook.ts';
import type { Data, Event } from '../../shared/events/index.ts';
import type { Question } from '../../shared/events/question.ts';
import type { Params } from '../../shared/events/run.ts';
import { isSideRequest } from '../../shared/events/side-request.ts';
import type { Todo } from '../../shared/events/tool.ts';
import type { TurnReport } from '../../shared/events/turn.ts';
import type { Item } from '../../shared/protocol/methods.ts';
import type { Live, RunView, StatusView } from '../../shared/protocol/views.ts';
import { toolName } from '../../shared/rules.ts';
import {
  approver,
  count,
  describePhase,
  describeProgress,
  joined,
  paramRows,
  type ToolUse,
  textOf,
  who,
} from '../../shared/wording.ts';
import { evolveSubagent, type Subagent, type SubagentEvent, spentBy } from './subagents.ts';

/** What a note is about. Each client decides which topics it shows, and how. */
export type Topic =
  'phase' | 'progress' | 'skill' | 'notice' | 'retry' | 'compaction' | 'stop' | 'error' | 'info' | 'aside';

export type StartedCall = ToolUse & Pick<Data<'tool.started'>, 'typed' | 'sandboxed'>;

/**
 * One piece of the conversation. Its text is as recorded, and is escaped when it is drawn. It never changes.
 * A call and its result have the same `id`.
 */
export type Block =
  | { kind: 'prompt'; seq?: number; text: string; attached: string[]; isCommand?: boolean | undefined }
  | { kind: 'reply'; text: string }
  | { kind: 'thinking'; text: string }
  | { kind: 'call'; id?: string; tool: ToolUse }
  | {
      kind: 'result';
      id?: string;
      tool: StartedCall;
      outcome: 'done' | 'failed' | 'refused';
      output: string;
      diff?: string | undefined;
      /** For a subagent: what it has used. */
      spent?: string;
    }
  | { kind: 'todos'; todos: Todo[] }
  | { kind: 'question'; question: Question }
  | { kind: 'diff'; text: string }
  | { kind: 'output'; path: string }
  | { kind: 'note'; topic: Topic; text: string }
  | { kind: 'table'; rows: string[][] };

export const note = (topic: Topic, text: string): Extract<Block, { kind: 'note' }> => ({ kind: 'note', topic, text });

/** The next reply goes on where this one's text stops. */
export const isContinued = ({ purpose, stop, calls }: Data<'model.responded'>): boolean =>
  purpose === 'reply' && stop === 'cut_off' && calls.length === 0;

/** Their results only repeat what the user has just said or seen. */
export const ANSWERED = ['AskUserQuestion', 'EnterPlanMode', 'ExitPlanMode', 'TodoWrite'];
/** What they begin or change is shown in place of the call. */
const SHOWN_OTHERWISE = ['Agent', 'TodoWrite'];
const RUN_ENDS = ['done', 'failed', 'cancelled'];

const thoughtIn = (text: string): Block[] => (text.trim() ? [{ kind: 'thinking', text }] : []);

const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * What a person sees of a session, folded from a stream of its items: blocks, each given once, and what is going on now.
 * The stream may begin anywhere in the log. Nothing here does I/O or reads a clock, so any client can draw it.
 */
export class ConversationView {
  /** `prompt` is unknown for a turn that began before the stream did. */
  turn: { prompt?: number; since: number; stopping?: true } | null = null;
  /** The reply that is streaming, and the thinking that is in no block yet. */
  reply = '';
  thinking = '';
  summarising = false;
  /** A request to the model is open. */
  isAsking = false;
  /** The prompts that have not begun to run, by `seq`. */
  readonly queue = new Map<number, Data<'prompt.received'>>();
  /** Those of them that wait to join the turn. */
  readonly steering = new Set<number>();
  /** The calls that are running, by id, in the order that they started. */
  readonly calls = new Map<string, StartedCall & { since: number }>();
  /** The background jobs that were seen to start, and not to end. */
  readonly jobs = new Set<string>();
  /** The subagents that have not ended, by the call that began each. */
  readonly agents = new Map<string, Subagent>();
  /** The hooks that are being waited for. */
  hooks: { started: number; index: number; hook: Hook; since: number }[] = [];
  /** How the running command stands. */
  live: Live | null = null;
  /** The open questions, by id, oldest first. */
  #questions = new Map<string, Question>();
  /** The open runs that are known to be flows, with their values. */
  readonly #flows = new Map<string, Params>();
  /** The turn's runs whose end was left out, since a plain skill's is no news. */
  readonly #untoldEnds = new Map<string, Block>();
  /** The turn's outputs. Stacked skills share a folder, so each of them reports the same files. */
  readonly #outputs = new Set<string>();
  /** The calls whose subagents tell their own results. */
  readonly #delegated = new Set<string>();
  /** The prompts that only say that a client has left, until they are over. */
  readonly #leavings = new Set<number>();
  #askedDiff: string | undefined;
  #lastReply = '';
  /** The text that was cut off, which the streaming reply continues. */
  #begun = '';
  /** How much of the open request's thinking is in a block already. */
  #thought = 0;

  /** The oldest open question, which is the one to answer. */
  get question(): Question | null {
    return this.#questions.values().next().value ?? null;
  }

  /** A turn runs, or is about to. */
  get isBusy(): boolean {
    return this.turn !== null || this.queue.size > this.steering.size;
  }

  /** A turn runs, or the hooks of the prompt that is to begin one. */
  get isWorking(): boolean {
    return this.turn !== null || (this.isBusy && this.hooks.length > 0);
  }

  /** The open request has begun its text. */
  get isWriting(): boolean {
    return this.reply !== this.#begun;
  }

  /** While this is so, a steering message is dropped only by being taken back. */
  get canBeSteered(): boolean {
    return this.turn !== null || this.question !== null;
  }

  /** Returns what the item adds to the conversation. */
  take(item: Item): Block[] {
    if (item.kind === 'delta') return this.#write(item.text);
    if (item.kind === 'thinking') this.thinking += item.text;
    if (item.kind === 'live') return this.#watch(item);
    if (item.kind === 'notice') return [note('notice', item.text)];
    if (item.kind !== 'event' || isSideRequest(item.event) || this.#isOfLeaving(item.event)) return [];
    const shown = this.question;
    return [...this.#fold(item.event), ...this.#questionAfter(shown)];
  }

  /** The stream may have begun in mid-turn, and an imported log may end in a turn that will never go on. */
  agreeWith({ state, question }: StatusView, now: number): Block[] {
    const shown = this.question;
    this.#questions = new Map(question ? [[question.id, question], ...this.#questions] : []);
    if (state !== 'running') this.turn = null;
    // A prompt's own hooks run before its turn does.
    else if (this.#leavings.size + this.hooks.length === 0) this.turn ??= { since: now };
    if (state === 'idle') this.#forgetWork();
    for (const seq of this.queue.keys())
      if (state === 'idle' || (state === 'waiting' && !this.steering.has(seq))) this.#dequeue(seq);
    return this.#questionAfter(shown);
  }

  /** For a stream that ends in the past: the prompts whose turns begin after it. */
  unbegun(): Block[] {
    return [...this.queue.keys()].flatMap((seq) => this.#dequeue(seq));
  }

  /** A turn's result tells which of its runs were flows, confirmed before the stream began. Their ends are news. */
  endsOfFlows(runs: readonly RunView[]): Block[] {
    return runs.flatMap(({ id, confirmed }) => (confirmed && this.#untoldEnds.get(id)) || []);
  }

  #isOfLeaving({ seq, type, data }: Event): boolean {
    if (type === 'prompt.received' && data.options.leaves) this.#leavings.add(seq);
    if (type === 'turn.ended' || type === 'prompt.dropped') return this.#leavings.delete(data.prompt);
    return this.#leavings.has('prompt' in data && typeof data.prompt === 'number' ? data.prompt : seq);
  }

  #fold(event: Event): Block[] {
    const { type, data } = event;
    switch (type) {
      case 'prompt.received':
        this.queue.set(event.seq, data);
        return [];
      case 'prompt.dropped': {
        const prompt = this.#dequeue(data.prompt);
        const isTakenBack = data.held && this.canBeSteered && data.cause !== 'blocked';
        return isTakenBack ? [] : [...prompt, note('stop', `Not run: ${data.reason}`)];
      }
      case 'prompt.held':
        this.steering.add(data.prompt);
        return [];
      case 'prompt.joined':
        return this.#dequeue(data.prompt);
      case 'mode.changed':
        return data.by ? [] : [note('aside', `The mode is now ${data.mode}.`)];
      case 'job.ended':
        this.jobs.delete(data.id);
        return [note(data.state === 'done' ? 'aside' : 'stop', `The job ${data.id} ${data.detail}.`)];
      case 'turn.started':
      case 'turn.resumed':
        if (type === 'turn.started') this.#forgetLastTurn();
        this.turn = { prompt: data.prompt, since: Date.parse(event.time) };
        return this.#dequeue(data.prompt);
      case 'turn.stopping':
        if (this.turn) this.turn.stopping = true;
        return [];
      case 'turn.paused':
      case 'turn.ended':
        this.turn = null;
        this.reply = this.#begun = '';
        return type === 'turn.ended' ? this.#ending(data) : [];

      case 'model.requested':
      case 'model.responded':
      case 'model.failed':
        return this.#modelStep(event);
      case 'tool.started':
        this.calls.set(data.call, { ...data, since: Date.parse(event.time) });
        return SHOWN_OTHERWISE.includes(toolName(data.name)) ? [] : [{ kind: 'call', id: data.call, tool: data }];
      case 'tool.finished':
        if (data.job) this.jobs.add(data.job.id);
        return this.#result(data);
      case 'tool.refused':
        this.calls.delete(data.call);
        if (this.#delegated.delete(data.call)) return [];
        return [{ kind: 'result', id: data.call, tool: data, outcome: 'refused', output: data.reason }];

      case 'todos.changed':
        return [{ kind: 'todos', todos: data.todos }];
      case 'agent.started':
      case 'agent.prompted':
      case 'agent.progressed':
      case 'agent.reported':
        return this.#subagent(event);
      case 'hooks.started':
        for (const [index, hook] of data.hooks.entries())
          if (!hook.async && data.event !== 'Notification')
            this.hooks.push({ started: event.seq, index, hook, since: Date.parse(event.time) });
        return [];
      case 'hook.ended':
        this.hooks = this.hooks.filter(({ started, index }) => started !== data.started || index !== data.index);
        return [];

      case 'question.asked':
        this.#questions.set(data.id, data);
        return [];
      case 'question.answered':
        this.#questions.delete(data.id);
        return data.granted.map((rule) =>
          note('aside', `Allowed for this ${data.for_project ? 'project' : 'session'}: ${rule}`),
        );
      case 'question.closed':
        this.#questions.delete(data.id);
        return [];

      case 'params.resolved':
        this.#flows.set(data.run, data.params);
        return [];
      case 'run.confirmed': {
        const params = this.#flows.get(data.run) ?? {};
        this.#flows.set(data.run, params);
        // A question has listed the values already.
        const rows = data.how === 'answer' ? [] : paramRows(params);
        return rows.length > 0 ? [{ kind: 'table', rows }] : [];
      }
      case 'phase.changed':
        return this.#phase(event);
      case 'skill.expanded':
        return this.#flows.has(data.run) ? [] : [note('skill', `${data.skill}: loaded`)];
      case 'outputs.recorded': {
        const paths = data.outputs.map(({ path }) => path).filter((path) => !this.#outputs.has(path));
        for (const path of paths) this.#outputs.add(path);
        return paths.map((path) => ({ kind: 'output', path }));
      }
      case 'step.started':
        return [note('progress', `step ${data.step}: started`)];
      case 'step.ended':
        return [note('phase', `step ${data.step}: ${data.status}`)];
      case 'approval.given':
        return [
          note('phase', joined(`step ${data.step}: approved by ${approver({ ...data, ...data.signed })}`, data.reason)),
        ];
      case 'approval.refused':
        return [note('phase', joined(`step ${data.step}: rejected by ${who(data)}`, data.reason))];
      case 'question.expired':
        return [note('error', 'Nobody approved in time, so the run has failed.')];
      case 'run.resumed':
        this.#flows.set(data.run, {});
        return [];
      case 'run.ended':
        this.#flows.delete(data.run);
        return [];

      case 'files.restored':
        return [
          note(
            'phase',
            `${data.how === 'undo' ? 'Undone' : 'Redone'}: the changes to ${count(data.files.length, 'file')}`,
          ),
        ];
      case 'notice.given':
        return [note('notice', data.text)];
      case 'context.compacted':
        return [note('compaction', 'Earlier messages were summarised for the model. The log keeps them all.')];
      case 'session.imported':
        this.jobs.clear();
        this.#forgetWork();
        return [];
      case 'session.forked':
        this.jobs.clear();
        this.#forgetWork();
        return [note('aside', `Forked from ${data.parent} at #${data.at}.`)];
      default:
        return [];
    }
  }

  #watch(live: Live): Block[] {
    const [before, now] = [this.live, live].map((one) => one?.progress && describeProgress(one.progress));
    this.live = live;
    return now && now !== before ? [note('progress', now)] : [];
  }

  #subagent(event: SubagentEvent): Block[] {
    const { type, data } = event;
    const agent = evolveSubagent(this.agents.get(data.call), event);
    const { tool } = agent;
    this.agents.set(data.call, agent);
    this.calls.delete(data.call);
    this.#delegated.add(data.call);
    if (type === 'agent.started') return [{ kind: 'call', id: data.call, tool }];
    if (type !== 'agent.reported' || data.question) return [];
    this.agents.delete(data.call);
    const outcome = data.error === null ? 'done' : 'failed';
    return [{ kind: 'result', id: data.call, tool, outcome, output: data.error ?? data.reply, spent: spentBy(agent) }];
  }

  #forgetWork(): void {
    this.agents.clear();
    this.hooks = [];
  }

  #forgetLastTurn(): void {
    this.#lastReply = '';
    for (const told of [this.#outputs, this.#untoldEnds, this.calls, this.#delegated]) told.clear();
  }

  /** A question is shown once it is the one to answer, so that it is the last that a person has read. */
  #questionAfter(shown: Question | null): Block[] {
    const { question } = this;
    if (!question || question.id === shown?.id) return [];
    this.#askedDiff = question.kind === 'permission' ? question.diff : undefined;
    return [{ kind: 'question', question }];
  }

  #dequeue(seq: number): Block[] {
    const prompt = this.queue.get(seq);
    this.steering.delete(seq);
    if (!prompt) return [];
    this.queue.delete(seq);
    const attached = prompt.attachments.map(({ file, folder }) => file?.path ?? folder ?? 'piped data');
    const sender = prompt.by_tool ? [note('aside', `Sent by ${who(prompt)}.`)] : [];
    return [{ kind: 'prompt', seq, text: prompt.text, attached, isCommand: prompt.options.shell }, ...sender];
  }

  /** Thinking takes its place as the text begins. Later, it would have to go in above lines that have scrolled away. */
  #write(text: string): Block[] {
    const thinking = this.isWriting ? '' : this.thinking;
    this.reply += text;
    this.thinking = this.thinking.slice(thinking.length);
    this.#thought += thinking.length;
    return thoughtIn(thinking);
  }

  #modelStep({ type, data }: Event<'model.requested' | 'model.responded' | 'model.failed'>): Block[] {
    const isSummary = type === 'model.failed' ? this.summarising : data.purpose === 'summary';
    const begun = this.#begun;
    const goesOn = type === 'model.responded' && isContinued(data);
    // After any other failure, the text is asked for again.
    const ends = type === 'model.responded' || (type === 'model.failed' && ['cancelled', 'crash'].includes(data.cause));
    if (ends && !isSummary) this.#begun = goesOn ? begun + data.text : '';
    this.reply = this.#begun;
    const told = this.#thought;
    [this.thinking, this.#thought] = ['', 0];
    this.isAsking = type === 'model.requested';
    this.summarising = type === 'model.requested' && isSummary;
    if (type === 'model.requested') return [];
    const text = !goesOn && (ends || data.text) ? begun + data.text : '';
    const said = isSummary ? [] : [...thoughtIn(data.thinking?.slice(told) ?? ''), ...this.#say(text)];
    // The turn's end reports the other causes.
    const retries = type === 'model.failed' && data.cause === 'transient';
    return retries ? [...said, note('retry', `The request failed: ${data.message}`)] : said;
  }

  #say(text: string): Block[] {
    if (text.trim() === '') return [];
    this.#lastReply = text;
    return [{ kind: 'reply', text }];
  }

  #result({ call, name, parts, error, diff }: Data<'tool.finished'>): Block[] {
    const tool = this.calls.get(call) ?? { name, input: {} };
    this.calls.delete(call);
    if (this.#delegated.delete(call)) return [];
    this.live = null;
    if (ANSWERED.includes(name) && !error) return [];
    const unseen = diff === this.#askedDiff ? undefined : diff;
    if (diff) this.#askedDiff = undefined;
    return [
      { kind: 'result', id: call, tool, outcome: error ? 'failed' : 'done', output: textOf(parts), diff: unseen },
    ];
  }

  #phase(event: Event<'phase.changed'>): Block[] {
    const { run, from, to } = event.data;
    const block = note('phase', describePhase(event));
    const endsUnreported = event.actor !== 'model' && from === 'executing' && RUN_ENDS.includes(to);
    if (!endsUnreported || this.#flows.has(run)) return [block];
    this.#untoldEnds.set(run, block);
    return [];
  }

  #ending({ outcome, reply, error }: TurnReport): Block[] {
    const ownWords = this.#lastReply.startsWith(reply) ? [] : this.#say(reply);
    return error ? [...ownWords, note(outcome === 'cancelled' ? 'stop' : 'error', sentence(error))] : ownWords;
  }
}
