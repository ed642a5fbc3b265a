import { memo, type ReactElement, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { escapeControls } from '../../../shared/escape.ts';
import { Verbatim } from './parts.tsx';

/** The parser's time grows faster than the text. */
const LONGEST = 100_000;
const PLUGINS = [remarkGfm];

/** Only an address on the web is a link. Any other would lead into this page. */
function Outward({ href = '', children }: { href?: string | undefined; children?: ReactNode }): ReactElement {
  if (!/^(https?|mailto):/i.test(href)) return <span title={href}>{children}</span>;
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
  // A reply's headings are no part of the page's outline.
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, heading(level)])),
};

export const Markdown = memo(({ text }: { text: string }): ReactElement => {
  if (text.length > LONGEST) return <Verbatim text={text} />;
  return (
    <div className="markdown" dir="auto">
      <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
        {escapeControls(text.replaceAll('\r\n', '\n'))}
      </ReactMarkdown>
    </div>
  );
});
