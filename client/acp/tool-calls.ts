// Calls, their results and questions of consent, as an editor's tool calls.
import { resolve } from 'node:path';
import type { ToolCall, ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import { escapeControls, glimpse, oneLine } from '../../shared/escape.ts';
import type { Question } from '../../shared/events/question.ts';
import { toolName } from '../../shared/rules.ts';
import { describeCall, type ToolUse } from '../../shared/wording.ts';

export type Card = Omit<ToolCall, 'toolCallId'>;

const KINDS = new Map<string, ToolKind>([
  ['Read', 'read'],
  ['Write', 'edit'],
  ['Edit', 'edit'],
  ['Bash', 'execute'],
  ['Glob', 'search'],
  ['Grep', 'search'],
  ['WebSearch', 'search'],
  ['WebFetch', 'fetch'],
  ['Agent', 'think'],
]);

/** Editors draw text as Markdown, in which a part of a command could vanish. */
export function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}\n${escapeControls(text.trimEnd())}\n${fence}`;
}

const words = (text: string): ToolCallContent => ({ type: 'content', content: { type: 'text', text } });

export const outputOf = (text: string): ToolCallContent[] => (text.trim() ? [words(fenced(text))] : []);

/** The log has a unified diff and not the files, so each hunk is shown as one change. */
export function changesIn(diff: string, cwd: string): ToolCallContent[] {
  const [head = '', ...hunks] = diff.split(/(?<=\n)(?=@@ )/);
  const path = resolve(cwd, /^--- (.*)/.exec(head)?.[1] ?? '');
  return hunks.flatMap((hunk): ToolCallContent[] => {
    const [range = '', ...lines] = hunk.split('\n');
    const side = (mark: string): string =>
      lines
        .flatMap((line, at) =>
          line[0] === ' ' || line[0] === mark ? [line.slice(1), lines[at + 1]?.startsWith('\\') ? '' : '\n'] : [],
        )
        .join('');
    // Such as that the rest was cut off.
    const remarks = lines.filter((line) => line.startsWith('[')).map(words);
    return [
      { type: 'diff', path, oldText: range.startsWith('@@ -0,0 ') ? null : side('-'), newText: side('+') },
      ...remarks,
    ];
  });
}

export function callCard(tool: ToolUse, cwd: string): Card {
  const kind = KINDS.get(toolName(tool.name)) ?? 'other';
  const path = tool.input.file_path ?? tool.input.path;
  const isLocal = kind !== 'other' && typeof path === 'string' && !path.startsWith('~');
  return {
    title: describeCall(tool),
    kind,
    rawInput: tool.input,
    locations: isLocal ? [{ path: resolve(cwd, path) }] : [],
  };
}

export function questionCard(question: Question, cwd: string): Card {
  if (question.kind === 'plan')
    return { title: 'Go ahead with this plan?', kind: 'switch_mode', content: [words(question.plan)] };
  const content = outputOf(question.text);
  // Some clients show only the title as they ask.
  if (question.kind !== 'permission') return { title: glimpse(question.text), kind: 'other', content };
  const { tool, diff = '' } = question;
  return { ...callCard(tool, cwd), title: describeCall(tool, oneLine), content: [...content, ...changesIn(diff, cwd)] };
}
