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
