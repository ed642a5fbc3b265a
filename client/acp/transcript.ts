import type { PlanEntry, SessionUpdate, ToolCallStatus, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { escapeControls } from '../../shared/escape.ts';
import type { Event } from '../../shared/events/index.ts';
import type { Question } from '../../shared/events/question.ts';
import type { StatusView, StepView } from '../../shared/protocol/views.ts';
import { answeringCommand, describeProgress, joined, type ToolUse } from '../../shared/wording.ts';
import { consentsTo } from '../conversation/consent.ts';
import { ANSWERED, type Block, type ConversationView, type Topic } from '../conversation/view.ts';
import { type Card, callCard, changesIn, fenced, outputOf, questionCard } from './tool-calls.ts';

type Voice = 'user_message_chunk' | 'agent_message_chunk' | 'agent_thought_chunk';

const TOLD: Topic[] = ['phase', 'notice', 'retry', 'compaction', 'stop', 'error'];

const STEP_STATUS: Record<StepView['status'], PlanEntry['status']> = {
  pending: 'pending',
  running: 'in_progress',
  waiting: 'in_progress',
  done: 'completed',
  skipped: 'completed',
  failed: 'pending',
};

const keyOf = ({ name, input }: ToolUse): string => JSON.stringify([name, input]);

/** Tells an editor of a conversation. It can add to what it has said, but take nothing back. */
export class Transcript {
  /** Of the session, for relative paths. */
  #cwd = '/';
  readonly #send: (update: SessionUpdate) => void;
  /** Whose text came last, if nothing has come since. */
  #voice: Voice | null = null;
  /** How much has been sent of the texts that are streaming. */
  readonly #streamed = { agent_message_chunk: '', agent_thought_chunk: '' };
  /** The unfinished tool calls, by the id of their call or question. One that was asked about keeps the question's id. */
  readonly #cards = new Map<string, { toolCallId: string; asks?: string; hasDiff: boolean }>();
  #live: ConversationView['live'] = null;
  #statusSeq = 0;
  #turnBegan = '';
  #plan = '[]';

  constructor(send: (update: SessionUpdate) => void) {
    this.#send = send;
  }

  /** The editor has shown a prompt of its own. */
  beginReply(): void {
    this.#voice = null;
  }

  take(blocks: readonly Block[], events: readonly Event[], conversation: ConversationView, status: StatusView): void {
    this.#cwd = status.cwd;
    for (const block of blocks) this.#show(block);
    for (const { type, data, time } of events) {
      if (type === 'turn.started') this.#turnBegan = time;
      // A question about a call of the session's own ends as that call does.
      if ((type === 'question.answered' || type === 'question.closed') && !this.#cards.get(data.id)?.asks)
        this.#finish(data.id, 'answer' in data && data.answer === 'yes' ? 'completed' : 'failed');
    }
    if (!conversation.isBusy && !conversation.question && events.some(({ type }) => type === 'turn.ended'))
      for (const id of this.#cards.keys()) this.#finish(id, 'failed');
    if (!conversation.summarising) {
      this.#stream('agent_thought_chunk', conversation.thinking);
      this.#stream('agent_message_chunk', conversation.reply);
    }
    this.#showLive(conversation.live);
    this.showPlan(status);
  }

  remark(text: string): void {
    this.#say('agent_message_chunk', escapeControls(text).replace(/[<[]/g, '\\$&'));
  }

  /** For the next prompt to answer. */
  askInWords(question: Question): void {
    const isShown = this.#cards.has(question.id);
    const needsKey = question.kind === 'approve' && question.signers;
    const text = needsKey ? `${question.text}\n${answeringCommand(question)}` : question.text;
    this.#say('agent_message_chunk', isShown ? 'This waits for an answer. Reply yes or no.' : fenced(text));
  }

  /** What a permission request is about. */
  toolCallOf(question: Question): ToolCallUpdate {
    return {
      ...questionCard(question, this.#cwd),
      toolCallId: this.#cards.get(question.id)?.toolCallId ?? question.id,
    };
  }

  showPlan({ last_seq, runs, todos }: StatusView): void {
    if (last_seq < this.#statusSeq) return;
    this.#statusSeq = last_seq;
    const steps = runs.flatMap(({ ended, steps }) => (ended === null || ended >= this.#turnBegan ? steps : []));
    const entries = [
      ...steps.map(({ name, status }) => ({
        content: joined(name, (status === 'failed' || status === 'skipped') && status),
        status: STEP_STATUS[status],
      })),
      ...todos,
    ].map(({ content, status }): PlanEntry => ({ content, status, priority: 'medium' }));
    if (JSON.stringify(entries) === this.#plan) return;
    this.#plan = JSON.stringify(entries);
    this.#send({ sessionUpdate: 'plan', entries });
  }

  #show(block: Block): void {
    switch (block.kind) {
      case 'prompt': {
        const attached = block.attached.map((path) => `\n(attached: ${path})`).join('');
        this.#say('user_message_chunk', `${block.isCommand ? '!' : ''}${block.text}${attached}`);
        break;
      }
      case 'reply':
      case 'thinking': {
        const voice = block.kind === 'reply' ? 'agent_message_chunk' : 'agent_thought_chunk';
        if (!block.text.startsWith(this.#streamed[voice])) this.#streamed[voice] = '';
        this.#stream(voice, block.text);
        this.#streamed[voice] = '';
        break;
      }
      case 'call':
        if (block.id && !ANSWERED.includes(block.tool.name))
          this.#open(block.id, { ...callCard(block.tool, this.#cwd), status: 'in_progress' }, block.tool);
        break;
      case 'result': {
        const { id, tool, diff, outcome, output } = block;
        if (!id) break;
        if (!this.#cards.has(id)) this.#open(id, callCard(tool, this.#cwd), tool);
        const content = diff ? changesIn(diff, this.#cwd) : outputOf(output);
        const keepsDiff = outcome === 'done' && !diff && this.#cards.get(id)?.hasDiff;
        this.#finish(id, outcome === 'done' ? 'completed' : 'failed', keepsDiff ? undefined : content);
        break;
      }
      case 'question':
        this.#showQuestion(block.question);
        break;
      case 'output':
        this.remark(`Output: ${block.path}`);
        break;
      case 'note':
        if (TOLD.includes(block.topic)) this.remark(block.text);
    }
  }

  #showQuestion(question: Question): void {
    if (consentsTo(question).length === 0) return;
    const tool = question.kind === 'permission' && !question.agent ? question.tool : undefined;
    this.#open(question.id, { ...questionCard(question, this.#cwd), status: 'pending' }, tool);
  }

  /** A question names no call, so the two are matched by their tool and input. */
  #open(id: string, card: Card, tool: ToolUse | undefined): void {
    const key = tool && keyOf(tool);
    const [askedId, asked] = [...this.#cards].find(([, { asks }]) => key && asks === key) ?? [];
    if (askedId) this.#cards.delete(askedId);
    const toolCallId = asked?.toolCallId ?? id;
    const hasDiff = card.content?.some(({ type }) => type === 'diff') ?? asked?.hasDiff ?? false;
    this.#cards.set(id, { toolCallId, hasDiff, ...(key && card.status === 'pending' && { asks: key }) });
    this.#voice = null;
    this.#send(
      asked
        ? { sessionUpdate: 'tool_call_update', toolCallId, ...card }
        : { sessionUpdate: 'tool_call', toolCallId, ...card },
    );
  }

  #finish(id: string, status: ToolCallStatus, content?: Card['content']): void {
    const toolCallId = this.#cards.get(id)?.toolCallId;
    this.#cards.delete(id);
    if (toolCallId) this.#send({ sessionUpdate: 'tool_call_update', toolCallId, status, ...(content && { content }) });
  }

  #showLive(live: ConversationView['live']): void {
    const toolCallId = live && live !== this.#live && this.#cards.get(live.call)?.toolCallId;
    this.#live = live;
    if (!live || !toolCallId) return;
    const content = [live.output, live.progress ? describeProgress(live.progress) : ''].flatMap(outputOf);
    this.#send({ sessionUpdate: 'tool_call_update', toolCallId, content });
  }

  /** Sends what is new in a text. One that has shrunk was given up, and is asked for again. */
  #stream(voice: 'agent_message_chunk' | 'agent_thought_chunk', text: string): void {
    const sent = this.#streamed[voice];
    this.#streamed[voice] = text;
    if (text.length > sent.length) this.#say(voice, text.slice(sent.length), sent !== '');
  }

  #say(voice: Voice, text: string, goesOn = false): void {
    const gap = this.#voice === voice && !goesOn ? '\n\n' : '';
    this.#voice = voice;
    this.#send({ sessionUpdate: voice, content: { type: 'text', text: gap + text } });
  }
}
