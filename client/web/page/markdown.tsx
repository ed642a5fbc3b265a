import { memo, type ReactElement, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { escapeControls } from '../../../shared/escape.ts';
import { Verbatim } from './parts.tsx';

/** The parser's time grows faster than the text. */
const LONGEST = 100_000;

type Parsed = { children?: Parsed[]; value?: string; alt?: string | null };

/** After parsing, since a character reference can spell a control character too. */
function escapeAll(node: Parsed): void {
  if (node.value) node.value = escapeControls(node.value);
  if (node.alt) node.alt = escapeControls(node.alt);
  node.children?.forEach(escapeAll);
}

const PLUGINS = [remarkGfm, () => escapeAll];

/** Any port of this page's host would be sent its cookie, and a model's command can listen on one. */
const isElsewhere = (href: string): boolean =>
  /^(https?|mailto):/i.test(href) && URL.canParse(href) && new URL(href).hostname !== location.hostname;

/** Only an address on the web is a link. Any other would lead into this page. */
function Outward({ href = '', children }: { href?: string | undefined; children?: ReactNode }): ReactElement {
  if (!isElsewhere(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const heading =
  (level: number): Components['h1'] =>
  ({ children }) => <p className={`heading level-${level}`}>{children}</p>;

const COMPONENTS: Components = {
  a: Outward,
  // Loading an image would tell its host what the model put in the address.
  img: ({ src, alt }) => <Outward href={src}>[image{alt && `: ${alt}`}]</Outward>,
  input: ({ checked }) => <span>{checked ? '☑' : '☐'}</span>,
  // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
  table: ({ children }) => <table tabIndex={0}>{children}</table>,
  // A reply's headings are no part of the page's outline.
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, heading(level)])),
};

export const Markdown = memo(({ text }: { text: string }): ReactElement => {
  if (text.length > LONGEST) return <Verbatim text={text} />;
  return (
    <div className="markdown" dir="auto">
      <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
        {text.replaceAll('\r\n', '\n')}
      </ReactMarkdown>
    </div>
  );
});
