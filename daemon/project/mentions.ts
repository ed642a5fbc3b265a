// The `@words` by which one instruction file imports another.

const FENCE = /^[\s>]*(`{3,}(?=[^`]*$)|~{3,}(?!~))(.*)$/;
const CODE_SPAN = /(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)/g;
const MENTION = /(?<=^|[\s(*_])@((?:\\ |\S)+)/g;
const CLOSING_PUNCTUATION = /[.,;:!?)*_。，]{1,4}$/;
/** Unlike `@ada`, `@types/node` and `@app.route`. */
const LIKE_A_PATH = /^(?:~|\.\.?)\/|\/$|\/[^/]*\.[a-z]+$|\.(?:mdx?|mdc|markdown|txt|rst|json|ya?ml|toml)$/i;

/**
 * An `@word`, as the paths that it may mean: as written, and without the `#section` or the punctuation that ends it.
 * It `isMeant` as an import if it looks like a path, or has a line to itself.
 */
type Mention = { spellings: string[]; isMeant: boolean };

/** The mentions of a Markdown text, outside code. */
export function* mentionsIn(markdown: string): Generator<Mention> {
  const seen = new Set<string>();
  for (const line of proseLines(markdown)) {
    const whole = line.trim();
    for (const [written, escaped = ''] of line.replace(CODE_SPAN, ' ').matchAll(MENTION)) {
      if (seen.has(written)) continue;
      seen.add(written);
      const word = escaped.replaceAll('\\ ', ' ');
      const bare = word.replace(/#.*/, '').replace(CLOSING_PUNCTUATION, '');
      yield { spellings: [...new Set([word, bare])], isMeant: written === whole || LIKE_A_PATH.test(bare) };
    }
  }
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
