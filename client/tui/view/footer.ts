import type { Component } from '@mariozechner/pi-tui';
import { glimpse, oneLine } from '../../../shared/escape.ts';
import type { Question } from '../../../shared/events/question.ts';
import { answeringCommand, count, describeHook, describeProgress, joined } from '../../../shared/wording.ts';
import { type Subagent, spentBy } from '../../conversation/subagents.ts';
import type { ConversationView } from '../../conversation/view.ts';
import type { Answering } from '../input/answering.ts';
import type { PromptSender } from '../prompt-sender.ts';
import { callLabel, type Layout } from './blocks.ts';
import { checklistLines } from './checklist.ts';
import { standingLines } from './status-line.ts';
import { bold, cyan, dim, plain, yellow } from './style.ts';
import { bar, fit, hang, paragraph, shortenPaths } from './text.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const FRAME_MS = 100;
const QUEUED_SHOWN = 5;
const THINKING_LINES = 3;
const OUTPUT_LINES = 6;

function elapsed(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/** Several calls may run at once, and a Skill call runs for as long as the calls within it. */
function doing(
  { turn, calls, agents, hooks, summarising, isWriting, isAsking }: ConversationView,
  layout: Layout,
): string[] {
  if (turn?.stopping) return ['Stopping'];
  const running = [
    ...hooks.map(({ hook }) => `${hook.event} hook: ${describeHook(hook)}`),
    ...(summarising ? ['Compacting'] : [...calls.values()].map((tool) => callLabel(tool, layout))),
  ];
  if (running.length > 0) return running;
  if (agents.size > 0 && !isWriting && !isAsking) return [`Waiting for ${count(agents.size, 'subagent')}`];
  return [isWriting ? 'Writing' : 'Thinking'];
}

function spinnerLines(labels: string[], since: number, now: number, width: number): string[] {
  const frame = cyan(FRAMES.charAt(Math.floor(now / FRAME_MS) % FRAMES.length));
  const aside = `  ${elapsed(now - since)} · Esc cancels`;
  const room = Math.max(10, width - aside.length - 2);
  return labels.map((label, i) => `${frame} ${fit(label, room)}${i === 0 ? dim(aside) : ''}`);
}

function thinkingLines({ isWriting, thinking }: ConversationView, width: number): string[] {
  const end = isWriting
    ? ''
    : thinking
        .slice(-THINKING_LINES * width)
        .trim()
        .toWellFormed();
  return end ? paragraph('  ', end, width, dim).slice(-THINKING_LINES) : [];
}

function liveLines({ live, calls }: ConversationView): string[] {
  if (!live || !calls.has(live.call)) return [];
  const { output, progress } = live;
  const lines = output
    ? output
        .split('\n')
        .slice(-OUTPUT_LINES)
        .map((line) => dim(`  │ ${oneLine(line.replaceAll('\t', '  '))}`))
    : [];
  if (!progress) return lines;
  const { done, total } = progress;
  return [
    ...lines,
    `  ${done !== undefined && total ? `${cyan(bar(done / total))} ` : ''}${oneLine(describeProgress(progress))}`,
  ];
}

function subagentLine(agent: Subagent, layout: Layout): string {
  const label = fit(callLabel(agent.tool, layout), Math.ceil(layout.width * 0.7));
  const progress = joined(agent.background && 'background', spentBy(agent), oneLine(shortenPaths(agent.doing, layout)));
  return `  ${cyan('●')} ${label}  ${dim(progress)}`;
}

/** The time is that of the hook or call that runs, or else of the turn. */
function activityLines(conversation: ConversationView, now: number, layout: Layout): string[] {
  const since =
    [...conversation.calls.values(), ...conversation.hooks].at(-1)?.since ?? conversation.turn?.since ?? now;
  return [
    ...spinnerLines(doing(conversation, layout), since, now, layout.width),
    ...thinkingLines(conversation, layout.width),
    ...liveLines(conversation),
  ];
}

/** The messages that wait, from any terminal, and then those that this one has yet to send. */
function waitingLines({ session, later, canTakeBack }: PromptSender): string[] {
  const { queue = [], steering, turn, hooks } = session?.conversation ?? {};
  const stored = [...queue].flatMap(([seq, { text }]) =>
    steering?.has(seq) ? `next step: ${glimpse(text)}` : turn || hooks?.length ? `queued: ${glimpse(text)}` : [],
  );
  const all = [...stored, ...later.map(({ text, typed = text }) => `after the turn: ${glimpse(typed)}`)];
  const more = all.length > QUEUED_SHOWN ? [`and ${all.length - QUEUED_SHOWN} more`] : [];
  const hint = canTakeBack && !session?.conversation.question ? ['↑ takes the last one back'] : [];
  return [...all.slice(0, QUEUED_SHOWN), ...more, ...hint].map((line) => dim(`  ${line}`));
}

function heading(question: Question, step: number, width: number): string[] {
  if (question.kind !== 'ask' || question.questions.length < 2) return [];
  const text = `${step + 1} of ${question.questions.length}: ${question.questions[step]?.question}`;
  return paragraph('  ', text, width, bold);
}

/** How the open question can be answered. The question itself is in the transcript. */
function choiceLines(answering: Answering, width: number): string[] {
  const { question, choices, selected, step, takesSeveral, ticked } = answering;
  if (!question) return [];
  const rows = choices.flatMap(({ label, detail }, i) => {
    const [pointer, style] = i === selected ? ['→', cyan] : [' ', plain];
    const text = style(oneLine(label)) + (detail ? `  ${dim(oneLine(detail))}` : '');
    const box = ticked.includes(i) ? '[x] ' : '[ ] ';
    return hang(style(`${pointer} ${i + 1}. ${takesSeveral ? box : ''}`), text, width);
  });
  const keys = takesSeveral ? '↑ ↓ and Space, or numbers' : '↑ ↓ or a number';
  if (question.kind === 'approve' && question.signers)
    return paragraph('  ', `${answeringCommand(question, true)} · Esc cancels`, width, dim);
  const how = choices.length > 0 ? `${keys}, then Enter · or type an answer` : 'Type your answer';
  return [...heading(question, step, width), ...rows, ...hang('  ', dim(`${how} · Esc cancels`), width)];
}

type Parts = { sender: PromptSender; answering: Answering; editor: Component; hint: string };

function progressLines({ session, sendingSince }: PromptSender, now: number, layout: Layout): string[] {
  if (session?.trouble) return paragraph(yellow('! '), session.trouble, layout.width, yellow);
  if (session?.status && session.conversation.isWorking) return activityLines(session.conversation, now, layout);
  return sendingSince === null ? [] : spinnerLines(['Sending'], sendingSince, now, layout.width);
}

/** All that is below the transcript, and changes in place. */
export function footerLines({ sender, answering, editor, hint }: Parts, now: number, layout: Layout): string[] {
  const { width } = layout;
  const { session, nextModel, options } = sender;
  return [
    '',
    ...(session?.status ? checklistLines(session.status) : []),
    ...progressLines(sender, now, layout),
    ...(session?.status ? [...session.conversation.agents.values()].map((one) => subagentLine(one, layout)) : []),
    ...waitingLines(sender),
    ...choiceLines(answering, width),
    ...(hint ? paragraph(yellow('! '), hint, width, yellow) : []),
    ...editor.render(width),
    ...standingLines(
      {
        status: session?.status ?? null,
        nextModel,
        mode: sender.mode,
        effort: options.effort,
        sandbox: options.sandbox,
      },
      layout,
    ),
  ].map((line) => fit(line, width));
}
