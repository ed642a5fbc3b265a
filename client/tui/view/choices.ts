import { oneLine } from '../../../shared/escape.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { Answering } from '../input/answering.ts';
import { bold, cyan, dim, plain } from './style.ts';
import { hang, paragraph } from './text.ts';

function heading(question: Question, step: number, width: number): string[] {
  if (question.kind !== 'ask' || question.questions.length < 2) return [];
  const text = `${step + 1} of ${question.questions.length}: ${question.questions[step]?.question}`;
  return paragraph('  ', text, width, bold);
}

/** How the open question can be answered. The question itself is in the transcript. */
export function choiceLines({ question, choices, selected, step }: Answering, width: number): string[] {
  if (!question) return [];
  const rows = choices.flatMap(({ label, detail }, i) => {
    const [pointer, style] = i === selected ? ['→', cyan] : [' ', plain];
    const text = style(oneLine(label)) + (detail ? `  ${dim(oneLine(detail))}` : '');
    return hang(style(`${pointer} ${i + 1}. `), text, width);
  });
  const how = choices.length > 0 ? '↑ ↓ or a number, then Enter · or type an answer' : 'Type your answer';
  return [...heading(question, step, width), ...rows, ...hang('  ', dim(`${how} · Esc cancels`), width)];
}
