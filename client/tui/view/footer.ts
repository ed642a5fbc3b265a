import type { Component } from '@mariozechner/pi-tui';
import type { Answering } from '../input/answering.ts';
import type { Conversation } from '../session/conversation.ts';
import { activityLines, spinnerLine } from './activity.ts';
import type { Layout } from './blocks.ts';
import { choiceLines } from './choices.ts';
import { standingLines } from './status-line.ts';
import { bold, cyan, yellow } from './style.ts';
import { fit, paragraph } from './text.ts';

/** The editor cannot wrap a wide character into less. */
const NARROWEST_EDITOR = 8;

type Parts = { conversation: Conversation; answering: Answering; editor: Component; hint: string };

function progressLines({ watch, sendingSince }: Conversation, now: number, layout: Layout): string[] {
  if (watch?.trouble) return paragraph(yellow('! '), watch.trouble, layout.width, yellow);
  if (watch?.status && watch.present.turn) return activityLines(watch.present, now, layout);
  return sendingSince === null ? [] : [spinnerLine('Sending', sendingSince, now, layout.width)];
}

/** The prompt's mark goes in the padding of the first line of text. */
function editorLines(editor: Component, width: number): string[] {
  const lines = editor.render(Math.max(width, NARROWEST_EDITOR));
  return lines.map((line, i) => (i === 1 ? bold(cyan('›')) + line.slice(1) : line));
}

/** All that is below the transcript, and changes in place. */
export function footerLines({ conversation, answering, editor, hint }: Parts, now: number, layout: Layout): string[] {
  const { width } = layout;
  const { watch, nextModel, options } = conversation;
  return [
    '',
    ...progressLines(conversation, now, layout),
    ...choiceLines(answering, width),
    ...(hint ? paragraph(yellow('! '), hint, width, yellow) : []),
    ...editorLines(editor, width),
    ...standingLines({ status: watch?.status ?? null, nextModel, mode: options.permission_mode }, layout),
  ].map((line) => fit(line, width));
}
