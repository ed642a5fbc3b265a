import { visibleWidth } from '@mariozechner/pi-tui';
import { clip, glimpse } from '../../../shared/escape.ts';
import type { Question } from '../../../shared/events/question.ts';
import { count, describeCall, joined, withoutFileNames } from '../../../shared/wording.ts';
import type { Block, StartedCall, Topic } from '../../conversation/view.ts';
import { table } from '../../terminal/table.ts';
import { todoListLines } from './checklist.ts';
import type { MarkdownView } from './markdown.ts';
import { bold, cyan, dim, green, magenta, plain, red, type Style, yellow } from './style.ts';
import { fit, type PathRoots, paragraph, shortenPaths } from './text.ts';

/** `expanded` shows what is otherwise folded: tools' output, answered questions, and the rest of long diffs and prompts. */
export type Layout = PathRoots & { width: number; expanded: boolean };

/** A call is in the footer while it runs, and only its result stays on screen. */
export type LastingBlock = Exclude<Block, { kind: 'call' }> | Answered;

/** A question, and the prompt that answered it. */
type Answered = { kind: 'answered'; question: Question; answer: Extract<Block, { kind: 'prompt' }> };

const MARGIN = '  ';
const FOLDED_LINES = 30;
const ERROR_LINES = 10;

/** The marks tell the styles apart, so that nothing depends on colour. */
const TOPICS: Record<Topic, [string, Style]> = {
  aside: [MARGIN, dim],
  compaction: [MARGIN, dim],
  info: [MARGIN, plain],
  progress: [MARGIN, dim],
  phase: ['◆ ', magenta],
  skill: ['◆ ', magenta],
  notice: ['! ', yellow],
  retry: ['! ', yellow],
  stop: ['! ', yellow],
  error: ['✗ ', red],
};
const OUTCOMES = { done: green('✓ '), failed: red('✗ '), refused: yellow('⊘ ') };
const DIFF_STYLES: Record<string, Style> = { '+': green, '-': red, '@': dim };

/** The start of a text, drawn, and a line that says if there is more. */
function folded(text: string, { width, expanded }: Layout, draw: (text: string) => string[]): string[] {
  const whole = text.trimEnd();
  const start = whole
    .slice(0, FOLDED_LINES * width)
    .split('\n', FOLDED_LINES)
    .join('\n');
  if (expanded || start === whole) return draw(whole);
  return [...draw(start), dim(`${MARGIN}… Ctrl-O shows all ${count(whole.split('\n').length, 'line')}`)];
}

function diffLines(diff: string, width: number): string[] {
  return diff.split(/\r?\n/).flatMap((line) => {
    const sign = /^[-+ ]/.test(line) ? line.charAt(0) : '';
    const style = DIFF_STYLES[line.charAt(0)] ?? plain;
    return paragraph(MARGIN + style(sign), line.slice(sign.length), width, style);
  });
}

/** A diff of several files. Each is headed by its name alone, and what else git says of it, such as a new mode. */
function patchLines(patch: string, width: number): string[] {
  return patch
    .split(/^diff --git /m)
    .filter(Boolean)
    .flatMap((part, i) => {
      const [, names = '', facts = '', hunks = ''] = /^([^\n]*)\n?(.*?)(?:(?<=\n)(@@ .*))?$/s.exec(part) ?? [];
      const told = facts.split('\n').filter((line) => line && !/^(index|---|\+\+\+) /.test(line));
      return [
        ...(i > 0 ? [''] : []),
        ...paragraph(MARGIN, names.replace(/^a\/(.*) b\/\1$/, '$1'), width, bold),
        ...told.flatMap((line) => paragraph(MARGIN, line, width, dim)),
        ...(hunks ? diffLines(hunks.replace(/\n$/, ''), width) : []),
      ];
    });
}

/** It comes first, since the end of a long line is cut. */
const OUTSIDE = '[no sandbox] ';

export function callLabel({ name, input, sandboxed }: StartedCall, roots: PathRoots): string {
  const { file_path: path } = input;
  const label = describeCall({
    name,
    input: typeof path === 'string' ? { file_path: shortenPaths(path, roots) } : input,
  });
  return sandboxed === false ? OUTSIDE + label : label;
}

/** A command's error is at the end of its output, and any other at the start. */
function errorLines(lines: string[], isCommand: boolean, layout: Layout): string[] {
  const part = <T>(all: T[]): T[] => (isCommand ? all.slice(-ERROR_LINES) : all.slice(0, ERROR_LINES));
  const told = lines.filter((line) => line.trim() !== '');
  const drawn = part(told).flatMap((line) => {
    const start = line.slice(0, (ERROR_LINES + 1) * layout.width);
    return paragraph(MARGIN + MARGIN, shortenPaths(start, layout), layout.width, red);
  });
  if (Math.max(told.length, drawn.length) <= ERROR_LINES) return drawn;
  const more = dim(`${MARGIN}${MARGIN}… Ctrl-O shows all of it`);
  return isCommand ? [more, ...part(drawn)] : [...part(drawn), more];
}

function resultLines(
  { tool, outcome, output, diff, spent }: Extract<Block, { kind: 'result' }>,
  layout: Layout,
): string[] {
  const { width, expanded } = layout;
  const lines = output.trim().split('\n');
  // A command's last line has its exit code. Of any other failure, the first says most.
  const isCommand = tool.name === 'Bash';
  const gist = clip((isCommand ? lines.at(-1) : lines[0]) ?? '');
  const size = outcome === 'done' && (spent || (lines.length > 1 && count(lines.length, 'line')));
  const summary = size || shortenPaths(gist, layout);
  const head = OUTCOMES[outcome] + fit(callLabel(tool, layout), Math.max(width - 22, Math.ceil(width / 2)));
  const summed = `${head}  ${dim(summary)}`.trimEnd();
  // An error that is cut short beside the call is shown whole below it.
  const isCut = outcome === 'failed' && (visibleWidth(summed) > width || gist.endsWith('…'));
  const rest = isCommand ? lines.slice(0, -1) : lines.slice(1);
  if (tool.typed) return folded(output.trimEnd() || '(no output)', layout, (text) => paragraph(MARGIN, text, width));
  return [
    fit(isCut ? head : summed, width),
    ...(outcome === 'failed' && !expanded ? errorLines(isCut ? lines : rest, isCommand, layout) : []),
    ...(diff ? folded(withoutFileNames(diff), layout, (text) => diffLines(text, width)) : []),
    ...(expanded && output.trim() ? paragraph(MARGIN + MARGIN, output.trimEnd(), width, dim) : []),
  ];
}

/** What a permission is asked for is shown whole, and to the letter. */
function questionLines(question: Question, layout: Layout, view: MarkdownView): string[] {
  const mark = bold(yellow('? '));
  switch (question.kind) {
    case 'permission':
      return [
        ...paragraph(mark, question.text, layout.width),
        ...(question.diff ? diffLines(withoutFileNames(question.diff), layout.width) : []),
      ];
    case 'plan':
      return [
        ...replyLines(question.plan, layout.width, view),
        '',
        ...paragraph(mark, 'Go ahead with this plan?', layout.width),
      ];
    case 'ask':
      return [
        // The text's first line names the subagent.
        ...(question.agent ? paragraph('  ', question.text.split('\n', 1).join(), layout.width) : []),
        ...question.questions.flatMap((part) => paragraph(mark, part.question, layout.width)),
      ];
    default:
      return paragraph(mark, shortenPaths(question.text, layout), layout.width);
  }
}

function gistOf(question: Question, layout: Layout): string {
  const sandboxed = /^.* outside the sandbox\?\n/.test(question.text) ? false : undefined;
  if (question.kind === 'permission') return `Allow ${callLabel({ ...question.tool, sandboxed }, layout)}`;
  if (question.kind === 'ask') return glimpse(question.questions.map((part) => part.question).join(' '));
  return glimpse(shortenPaths(question.text, layout));
}

function answeredLine({ question, answer }: Answered, layout: Layout): string {
  const gist = joined(question.agent && 'Subagent', gistOf(question, layout));
  const room = layout.width - '?  › '.length;
  const said = fit(glimpse(answer.text), Math.max(1, Math.ceil(room / 2), room - visibleWidth(gist)));
  return `${dim(`? ${fit(gist, Math.max(1, room - visibleWidth(said)))}`)} ${cyan('›')} ${said}`;
}

const attachedLines = (paths: string[], layout: Layout): string[] =>
  paths.flatMap((path) => paragraph(MARGIN, `attached: ${shortenPaths(path, layout)}`, layout.width, dim));

/** One line while it is folded. */
function thinkingLines(text: string, { width, expanded }: Layout): string[] {
  if (expanded) return paragraph(dim('∴ '), text.trim(), width, dim);
  return [dim(`∴ ${fit(glimpse(text), Math.max(10, width - 16))}  Ctrl-O`)];
}

export function replyLines(text: string, width: number, view: MarkdownView): string[] {
  return view.lines(text, width - MARGIN.length).map((line) => line && MARGIN + line);
}

export function blockLines(block: LastingBlock, layout: Layout, view: MarkdownView): string[] {
  const { width } = layout;
  switch (block.kind) {
    case 'prompt':
      return [
        ...folded(block.text, layout, (text) =>
          paragraph(bold(cyan('› ')), block.isCommand ? `!${text}` : text, width, bold),
        ),
        ...attachedLines(block.attached, layout),
      ];
    case 'reply':
      return replyLines(block.text, width, view);
    case 'thinking':
      return thinkingLines(block.text, layout);
    case 'result':
      return resultLines(block, layout);
    case 'todos':
      return todoListLines(block.todos);
    case 'question':
      return questionLines(block.question, layout, view);
    case 'answered':
      return layout.expanded
        ? [...questionLines(block.question, layout, view), ...blockLines(block.answer, layout, view)]
        : [answeredLine(block, layout), ...attachedLines(block.answer.attached, layout)];
    case 'diff':
      return patchLines(block.text, width);
    case 'output':
      return paragraph(green('→ '), shortenPaths(block.path, layout), width);
    case 'table': {
      const rows = block.rows.map((row) => row.map((cell) => shortenPaths(cell, layout)));
      return table(rows, width - MARGIN.length).flatMap((line) => paragraph(MARGIN, line, width));
    }
    case 'note': {
      const [mark, style] = TOPICS[block.topic];
      return paragraph(style(mark), block.text, width, style);
    }
  }
}
