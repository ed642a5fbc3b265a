// Beside the control characters, those that reorder text: they can make a command look like another.
const CONTROLS = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

function escapeOf(character: string): string {
  if (character === '\r') return '\\r';
  const code = character.charCodeAt(0);
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
}

/** Text that a terminal shows and does not obey. Newlines and tabs are kept. */
export function escapeControls(text: string): string {
  return text.replace(CONTROLS, escapeOf);
}

/** Most cells of a long listing are such, and need no closer look. */
export const isPlainAscii = (text: string): boolean => !/[^ -~]/.test(text);

/** Recorded text on one line, escaped. */
export function oneLine(text: string): string {
  return isPlainAscii(text) ? text : escapeControls(text).replaceAll('\n', '\\n').replaceAll('\t', ' ');
}

const CLIP_LENGTH = 160;

/** The start of a text, on one line and to the letter. */
export function clip(text: string): string {
  const start = Array.from(text.trim().slice(0, CLIP_LENGTH * 2 + 1));
  return oneLine(start.slice(0, CLIP_LENGTH).join('')) + (start.length > CLIP_LENGTH ? '…' : '');
}

/** The start of a text whose line breaks and indents do not matter. */
export const glimpse = (text: string): string => clip(text.slice(0, CLIP_LENGTH * 20).replace(/\s+/g, ' '));
