import type { Component } from '@mariozechner/pi-tui';
import { glimpse, oneLine } from '../../../shared/escape.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { ConversationView } from '../../conversation/view.ts';
import type { Answering } from '../input/answering.ts';
import type { PromptSender } from '../prompt-sender.ts';
import { callLabel, type Layout } from './blocks.ts';
import { standingLines } from './status-line.ts';
import { bold, cyan, dim, plain, yellow } from './style.ts';
import { fit, hang, paragraph } from './text.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const FRAME_MS = 100;
const QUEUED_SHOWN = 5;
const THINKING_LINES = 3;

function elapsed(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/** Several calls may run at once, and a Skill call runs for as long as the calls within it. */
function doing({ turn, calls, summarising, reply }: ConversationView, layout: Layout): string[] {
  if (turn?.stopping) return ['Stopping'];
  if (summarising) return ['Compacting'];
  if (calls.size > 0) return [...calls.values()].map((tool) => callLabel(tool, layout));
  return [reply ? 'Writing' : 'Thinking'];
}

function spinnerLines(labels: string[], since: number, now: number, width: number): string[] {
  const frame = cyan(FRAMES.charAt(Math.floor(now / FRAME_MS) % FRAMES.length));
  const aside = `  ${elapsed(now - since)} · Esc cancels`;
  const room = Math.max(10, width - aside.length - 2);
  return labels.map((label, i) => `${frame} ${fit(label, room)}${i === 0 ? dim(aside) : ''}`);
}

/** The running turn, and the prompts that wait behind it. */
function activityLines(conversation: ConversationView, now: number, layout: Layout): string[] {
  if (!conversation.turn) return [];
  const queued = [...conversation.queue.values()].map(({ text }) => dim(`  queued: ${glimpse(text)}`));
  const more = queued.length > QUEUED_SHOWN ? [dim(`  and ${queued.length - QUEUED_SHOWN} more`)] : [];
  const spinners = spinnerLines(doing(conversation, layout), conversation.turn.since, now, layout.width);
  const thinking = conversation.reply
    ? ''
    : conversation.thinking
        .slice(-THINKING_LINES * layout.width)
        .trim()
        .toWellFormed();
  const thought = thinking ? paragraph('  ', thinking, layout.width, dim).slice(-THINKING_LINES) : [];
  return [...spinners, ...thought, ...queued.slice(0, QUEUED_SHOWN), ...more];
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
  const how = choices.length > 0 ? `${keys}, then Enter · or type an answer` : 'Type your answer';
  return [...heading(question, step, width), ...rows, ...hang('  ', dim(`${how} · Esc cancels`), width)];
}

type Parts = { sender: PromptSender; answering: Answering; editor: Component; hint: string };

function progressLines({ session, sendingSince }: PromptSender, now: number, layout: Layout): string[] {
  if (session?.trouble) return paragraph(yellow('! '), session.trouble, layout.width, yellow);
  if (session?.status && session.conversation.turn) return activityLines(session.conversation, now, layout);
  return sendingSince === null ? [] : spinnerLines(['Sending'], sendingSince, now, layout.width);
}

/** All that is below the transcript, and changes in place. */
export function footerLines({ sender, answering, editor, hint }: Parts, now: number, layout: Layout): string[] {
  const { width } = layout;
  const { session, nextModel, options } = sender;
  return [
    '',
    ...progressLines(sender, now, layout),
    ...choiceLines(answering, width),
    ...(hint ? paragraph(yellow('! '), hint, width, yellow) : []),
    ...editor.render(width),
    ...standingLines(
      { status: session?.status ?? null, nextModel, mode: options.permission_mode, effort: options.effort },
      layout,
    ),
  ].map((line) => fit(line, width));
}
