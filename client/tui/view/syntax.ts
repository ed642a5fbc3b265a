import type Highlighter from 'highlight.js/lib/common';
import { blue, cyan, dim, green, magenta, plain, red, type Style, yellow } from './style.ts';

/** Some grammars take quadratic time. A shorter block is bounded by the time that its Markdown is allowed. */
const LONGEST_COLOURED = 20_000;

const SCOPES: [Style, string[]][] = [
  [magenta, ['keyword', 'name', 'selector-tag']],
  [green, ['string', 'regexp', 'addition']],
  [yellow, ['number', 'literal', 'symbol']],
  [blue, ['title', 'section', 'selector-class', 'selector-id']],
  [cyan, ['built_in', 'type', 'attr', 'attribute', 'variable', 'meta']],
  [red, ['deletion']],
  [dim, ['comment']],
  [plain, ['subst']],
];
const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#x27;': "'" };

let highlighter: typeof Highlighter | undefined;

/** Loads the grammars, if a reply has a block of code that names its language. */
export async function prepareColours(reply: string): Promise<void> {
  if (highlighter || process.env.NO_COLOR || !/(```|~~~) ?\w/.test(reply)) return;
  highlighter = (await import('highlight.js/lib/common')).default;
}

/** highlight.js writes HTML: nested spans, and text with five entities. */
function styled(html: string): string {
  const open: Style[] = [];
  return html.replace(/<span class="(?:hljs-)?([\w-]+)[^>]*>|<\/span>|[^<\n]+/g, (token, scope?: string) => {
    const style = open.at(-1) ?? plain;
    if (scope) open.push(SCOPES.find(([, scopes]) => scopes.includes(scope))?.[0] ?? style);
    else if (token === '</span>') open.pop();
    else return style(token.replace(/&[^;]+;/g, (entity) => ENTITIES[entity] ?? entity));
    return '';
  });
}

/** The lines of a block of code, in colour where its language is known. `info` is what follows its fence. */
export function codeLines(code: string, info = ''): string[] {
  const [language = ''] = info.split(/[\s,:{]/, 1);
  if (code.length > LONGEST_COLOURED || !highlighter?.getLanguage(language)) return code.split('\n');
  return styled(highlighter.highlight(code, { language, ignoreIllegals: true }).value).split('\n');
}
