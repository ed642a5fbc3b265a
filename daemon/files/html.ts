import type Turndown from 'turndown';
import { MB, PAGE_BYTES } from '../../shared/limits.ts';
import { PAST_LIMITS, readApart } from './apart.ts';

/** As much of the DOM as is used here. */
type Element = {
  nodeName: string;
  textContent: string;
  parentNode: Element;
  getAttribute(name: string): string | null;
  setAttribute(name: string, value: string): void;
  querySelectorAll(selector: string): Element[];
  replaceWith(text: string): void;
  remove(): void;
};
type Parser = { createDocument(html: string): Element & { title: string; body: Element } };

/** This is sent to another process as its source, so it may use nothing from outside itself. */
async function convert(
  bytes: Uint8Array,
  { url, most, note }: { url: string; most: number; note: string },
  send: (markdown: string) => Promise<void>,
  parser: Parser,
  Converter: typeof Turndown,
): Promise<void> {
  const page = parser.createDocument(new TextDecoder().decode(bytes));
  const all = (selector: string, within: Element = page): Element[] => Array.from(within.querySelectorAll(selector));
  const absolute = (link: string, base: string): string => (URL.canParse(link, base) ? new URL(link, base).href : '');
  const base = absolute(all('base[href]')[0]?.getAttribute('href') ?? '', url) || url;
  const { title } = page;
  for (const node of all('script, style, template, svg, iframe, noembed, noframes, title')) node.remove();
  for (const node of all('pre br')) node.replaceWith('\n');
  for (const node of all('option')) node.replaceWith(` ${node.textContent} `);
  for (const node of all('a[href], img[src]')) {
    const name = node.nodeName === 'A' ? 'href' : 'src';
    const link = absolute(node.getAttribute(name) ?? '', base);
    node.setAttribute(name, /^(data|javascript):/.test(link) ? '' : link);
  }

  const converter = new Converter({ headingStyle: 'atx', bulletListMarker: '-', emDelimiter: '*', hr: '---' });
  // Nobody renders this, and `snake\_case` is neither quoted rightly nor found by Grep.
  converter.escape = (text) => text;
  converter.addRule('struck', { filter: ['del', 's'], replacement: (content) => `~~${content}~~` });
  converter.addRule('code', {
    filter: 'pre',
    replacement(_, node: Element) {
      const classes = [node, ...all('code', node)].map((one) => one.getAttribute('class')).join(' ');
      const language = /\blang(?:uage)?-([\w+#-]+)/.exec(classes)?.[1] ?? '';
      const code = node.textContent.trimEnd();
      const fence = (code.match(/`{3,}/g) ?? []).reduce((most, run) => (run < most ? most : `${run}\``), '```');
      return `\n\n${fence}${language}\n${code}\n${fence}\n\n`;
    },
  });

  // Turndown has no tables. Its plugins for them leave some as HTML, and take half a minute over 10,000 rows.
  const cells = new Map<Element, string>();
  converter.addRule('cell', {
    filter: ['th', 'td', 'caption'],
    replacement(content, node: Element) {
      cells.set(node, content.trim().replace(/\n\s*/g, '<br>').replaceAll('|', '\\|'));
      return `\n\n${content}\n\n`;
    },
  });
  converter.addRule('table', {
    filter: 'table',
    replacement(content, node: Element) {
      // Such a table only lays the page out.
      if (content.trim() === '' || all('table, pre, h1, h2', node).length > 0) return content;
      const rows = all('tr', node);
      const grid: string[][] = rows.map(() => []);
      const span = (cell: Element, name: string): number => Math.max(Number(cell.getAttribute(name)) || 1, 1);
      for (const [at, row] of rows.entries()) {
        let column = 0;
        for (const cell of all('th, td', row)) {
          while (grid[at]?.[column] !== undefined) column++;
          for (const line of grid.slice(at, at + span(cell, 'rowspan'))) {
            for (let n = 0; n < Math.min(span(cell, 'colspan'), 100); n++)
              line[column + n] = n === 0 ? (cells.get(cell) ?? '') : '';
          }
        }
      }
      const width = grid.reduce((most, { length }) => Math.max(most, length), 0);
      const [head = [], ...body] = grid;
      const lines = [Object.assign(Array(width), head), Array(width).fill('---'), ...body];
      const captions = all('caption', node).map((caption) => `${cells.get(caption) ?? ''}\n\n`);
      return `\n\n${captions.join('')}${lines.map((line) => `| ${line.join(' | ')} |`).join('\n')}\n\n`;
    },
  });
  const markdown = [title && `Title: ${title}`, converter.turndown(page.body)].filter(Boolean).join('\n\n');
  await send(markdown.length > most ? markdown.slice(0, most) + note : markdown);
}

/** The whole page, unmasked, with its links made absolute. No script is run, and nothing that it names is fetched. */
export async function htmlAsMarkdown(html: string, url: string, signal: AbortSignal): Promise<string> {
  if (html === '') return '';
  // Absolute links and spanning cells can make it many times as long as the page.
  const note = `\n[The rest is past the limit of ${PAGE_BYTES / MB} MB. Download the page with Bash, and Grep that.]`;
  const options = { url, most: PAGE_BYTES, note };
  const reader = { source: String(convert), libraries: ['@mixmark-io/domino', 'turndown'], options };
  const { found, fault } = await readApart<string>(Buffer.from(html), reader, signal);
  if (fault === null) return found.join('');
  const problem = fault === 'limits' ? PAST_LIMITS : `cannot be made into Markdown (${fault.message})`;
  throw new Error(`${url} ${problem}. Download it with Bash, and Grep that.`);
}
