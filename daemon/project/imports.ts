const FENCE = /^[\s>]*(`{3,}(?!.*`)|~{3,})(.*)$/;
const CODE_SPAN = /(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)/g;
const MENTION = /(?<=^|[\s(*_])@((?:\\ |\S)+)/g;
const CLOSING_PUNCTUATION = /[.,;:!?)*_。，]{1,4}$/;

/**
 * The `@path` words of a Markdown text, outside code. Each comes as the paths that it may mean: as written, and
 * without the `#section` or the punctuation that ends it.
 */
export function importsIn(markdown: string): string[][] {
  const words = proseLines(markdown).flatMap((line) =>
    [...line.replace(CODE_SPAN, ' ').matchAll(MENTION)].map(([, word = '']) => word.replaceAll('\\ ', ' ')),
  );
  return [...new Set(words)].map((word) => [
    ...new Set([word, word.replace(/#.*/, '').replace(CLOSING_PUNCTUATION, '')]),
  ]);
}

function proseLines(markdown: string): string[] {
  const lines: string[] = [];
  let openFence: string | null = null;
  for (const line of markdown.split('\n')) {
    const [, fence, info = ''] = FENCE.exec(line) ?? [];
    if (openFence !== null) {
      if (fence?.startsWith(openFence) && info.trim() === '') openFence = null;
    } else if (fence !== undefined) openFence = fence;
    else if (line.includes('@')) lines.push(line);
  }
  return lines;
}
