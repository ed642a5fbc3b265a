import type { SelectListTheme } from '@mariozechner/pi-tui';

export type Style = (text: string) => string;

const sgr =
  (on: number, off: number): Style =>
  (text) =>
    `\x1b[${on}m${text}\x1b[${off}m`;

export const plain: Style = (text) => text;
export const bold = sgr(1, 22);
export const dim = sgr(2, 22);
export const italic = sgr(3, 23);
export const underline = sgr(4, 24);
export const struck = sgr(9, 29);
export const red = sgr(31, 39);
export const green = sgr(32, 39);
export const yellow = sgr(33, 39);
export const blue = sgr(34, 39);
export const magenta = sgr(35, 39);
export const cyan = sgr(36, 39);

export const LIST_THEME: SelectListTheme = {
  selectedPrefix: cyan,
  selectedText: cyan,
  description: dim,
  scrollInfo: dim,
  noMatch: dim,
};

// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches escape sequences
const SGR = /\x1b\[([\d;]+)m/g;

/** For NO_COLOR. Colours are taken out last, since pi-tui knows a nested list by the colour of its bullet. */
export function withoutColor(output: string): string {
  return output.replace(SGR, (_, codes: string) => {
    const kept = codes.split(';').filter((code) => !/^3\d$/.test(code));
    return kept.length > 0 ? `\x1b[${kept.join(';')}m` : '';
  });
}
