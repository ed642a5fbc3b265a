// The small pieces that every view is made of.
import { CircleAlert, LoaderCircle, type LucideIcon } from 'lucide-react';
import { type ReactElement, type ReactNode, useEffect, useState } from 'react';
import { escapeControls } from '../../../shared/escape.ts';
import type { Markup } from '../../../shared/page/markup.ts';
import { catchFocus, type Loaded, useTitle } from './hooks.ts';

export const Spinner = (): ReactElement => <LoaderCircle className="spinner" />;

export function Problem({ children }: { children: string | null | undefined }): ReactNode {
  if (!children) return null;
  return (
    <p className="problem bad" role="alert">
      <CircleAlert />
      <span>{escapeControls(children.charAt(0).toUpperCase() + children.slice(1))}</span>
    </p>
  );
}

export const Loading = (): ReactElement => (
  <p className="empty" role="status">
    <Spinner /> Loading…
  </p>
);

/** Draws what was loaded, or says why it cannot. */
export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children(data: T): ReactNode }): ReactNode {
  if (loaded.data !== undefined) return children(loaded.data);
  if (loaded.error === undefined) return <Loading />;
  return (
    <div className="empty">
      <Problem>{loaded.error}</Problem>
      <button type="button" onClick={loaded.reload}>
        Try again
      </button>
    </div>
  );
}

/** `children` say what to do about it. */
export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children: ReactNode;
}): ReactElement {
  return (
    <div className="empty">
      <Icon className="large" />
      <b>{title}</b>
      <p>{children}</p>
    </div>
  );
}

/** A view that scrolls as a whole. `tools` stand beside its title. */
export function Sheet({
  title,
  tools,
  children,
}: {
  title: string;
  tools?: ReactNode;
  children: ReactNode;
}): ReactElement {
  useTitle(title);
  useEffect(catchFocus, []);
  return (
    <div className="sheet" tabIndex={-1}>
      <header>
        <h1>{title}</h1>
        {tools}
      </header>
      {children}
    </div>
  );
}

/** Recorded text, to the letter: what could hide or reorder it is shown as an escape. */
export const Verbatim = ({ text }: { text: string }): ReactElement => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
  <pre tabIndex={0}>{escapeControls(text.replaceAll('\r\n', '\n'))}</pre>
);

/** A part that the HTML export has too. */
export const Shared = ({ markup }: { markup: Markup }): ReactElement => (
  // biome-ignore lint/security/noDangerouslySetInnerHtml: only `html` makes a Markup, and it escapes every value
  <div dangerouslySetInnerHTML={{ __html: markup.source }} />
);

const MINUTE = 60_000;
const RELATIVE = new Intl.RelativeTimeFormat('en', { style: 'narrow' });

function ago(time: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(time)) / MINUTE);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return RELATIVE.format(-minutes, 'minute');
  if (minutes < 24 * 60) return RELATIVE.format(-Math.floor(minutes / 60), 'hour');
  return new Date(time).toLocaleDateString(undefined, { dateStyle: 'medium' });
}

export function Ago({ time }: { time: string }): ReactElement {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), MINUTE);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {ago(time, now)}
    </time>
  );
}

type FileButtonProps = { label: string; multiple: boolean; onFiles(files: File[]): void; children: ReactNode };

export const FileButton = ({ label, multiple, onFiles, children }: FileButtonProps): ReactElement => (
  <label className="button" title={label}>
    {children}
    <input
      className="hidden"
      type="file"
      aria-label={label}
      multiple={multiple}
      onChange={({ target }) => {
        onFiles([...(target.files ?? [])]);
        target.value = '';
      }}
    />
  </label>
);
