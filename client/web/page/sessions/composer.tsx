// Where a prompt is typed, with its files and the completion of /skills.
import { Paperclip, SendHorizontal, X } from 'lucide-react';
import { type KeyboardEvent, type ReactElement, type ReactNode, useEffect, useRef, useState } from 'react';
import { refusal } from '../../../../shared/errors.ts';
import type { SkillView } from '../../../../shared/protocol/views.ts';
import { catchFocus, useAction, useLoaded } from '../hooks.ts';
import { link, upload } from '../link.ts';
import { FileButton, Problem } from '../parts.tsx';

const MOST_OFFERED = 8;
/** The name that is being typed, after any that are stacked before it. */
const NAMING = /^(?:\/\S+\s+)*\/(\S*)$/;

function useOffers(text: string, session: string | undefined): { typed: string; offers: SkillView[] } {
  const typed = NAMING.exec(text)?.[1];
  const isNaming = typed !== undefined;
  const skills = useLoaded(`${isNaming} ${session}`, async () => (isNaming ? link.request('skills', { session }) : []));
  const fits = ({ name, alias }: SkillView): boolean => [name, alias].some((one) => one?.startsWith(typed ?? ''));
  return { typed: typed ?? '', offers: skills.data?.filter(fits).slice(0, MOST_OFFERED) ?? [] };
}

/** Anywhere on the page, since the browser would open a file that missed. */
function useDrops(onFiles: (files: FileList) => void): void {
  useEffect(() => {
    const stop = new AbortController();
    const take = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      if (event.type === 'drop') onFiles(event.dataTransfer.files);
    };
    for (const type of ['dragover', 'drop'] as const) addEventListener(type, take, { signal: stop.signal });
    return () => stop.abort();
  }, [onFiles]);
}

type Props = {
  session?: string;
  /** The id of the question that words would answer now. */
  question?: string | undefined;
  placeholder: string;
  send(text: string, files: string[]): Promise<unknown>;
  /** More controls, beside the one that attaches. */
  children: ReactNode;
};

export function Composer({ session, question = '', placeholder, send, children }: Props): ReactElement {
  // A draft outlasts a look at another view.
  const [draftKey, questionKey] = [`draft ${session}`, `question ${session}`];
  const [text, setText] = useState(() => sessionStorage.getItem(draftKey) ?? '');
  const [files, setFiles] = useState<File[]>([]);
  const [cursor, setCursor] = useState(0);
  const box = useRef<HTMLTextAreaElement>(null);
  const sending = useAction();
  const { typed, offers: all } = useOffers(text, session);
  const offers = cursor < 0 ? [] : all;
  const attach = (more: Iterable<File>): void => setFiles([...files, ...more]);
  useEffect(catchFocus, []);
  useDrops(attach);

  function edit(next: string): void {
    if (!text.trim()) sessionStorage.setItem(questionKey, question);
    setText(next);
    setCursor(0);
    sessionStorage.setItem(draftKey, next.slice(0, 100_000));
  }

  function complete({ name }: SkillView): void {
    edit(`${text.slice(0, text.length - typed.length)}${name} `);
    box.current?.focus();
  }

  async function deliver(): Promise<unknown> {
    const meant = sessionStorage.getItem(questionKey) ?? '';
    sessionStorage.setItem(questionKey, question);
    if (meant === question) return send(text.trimEnd(), await Promise.all(files.map(upload)));
    throw refusal(
      question
        ? 'not sent: a question has come since you began to write. Read it, and send again if this answers it.'
        : 'not sent: the question was answered or closed while you wrote. Send again to make this a prompt.',
    );
  }

  async function submit(): Promise<void> {
    if (!text.trim() || sending.isBusy) return;
    if (!(await sending.run(deliver))) return;
    // More may have been typed meanwhile.
    edit((box.current?.value ?? text).replace(text, '').trimStart());
    setFiles([]);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const { key, shiftKey, nativeEvent } = event;
    const offer = offers[cursor];
    if (nativeEvent.isComposing || shiftKey) return;
    if (offer && (key === 'Tab' || (key === 'Enter' && offer.name !== typed))) complete(offer);
    else if (offer && (key === 'ArrowDown' || key === 'ArrowUp'))
      setCursor((cursor + (key === 'ArrowUp' ? offers.length - 1 : 1)) % offers.length);
    else if (offer && key === 'Escape') setCursor(-1);
    else if (key === 'Enter') void submit();
    else return;
    event.preventDefault();
  }

  return (
    <form
      className="composer"
      onSubmit={(event) => {
        event.preventDefault();
        void submit();
      }}
    >
      <Problem>{sending.error}</Problem>
      <div className="panel">
        {offers.length > 0 && (
          <div className="offers" id="offers" role="listbox" aria-label="Skills">
            {offers.map((offer, index) => (
              <button
                key={offer.name}
                id={`offer-${index}`}
                type="button"
                role="option"
                tabIndex={-1}
                aria-selected={index === cursor}
                onClick={() => complete(offer)}
              >
                <b>/{offer.name}</b> <span className="clipped faint">{offer.description}</span>
              </button>
            ))}
          </div>
        )}
        <textarea
          ref={box}
          aria-label="Prompt"
          aria-controls={offers.length > 0 ? 'offers' : undefined}
          aria-activedescendant={offers.length > 0 ? `offer-${cursor}` : undefined}
          placeholder={placeholder}
          value={text}
          onChange={({ target }) => edit(target.value)}
          onKeyDown={onKeyDown}
          onPaste={({ clipboardData }) => attach(clipboardData.files)}
        />
        <div className="tools">
          {files.map((file) => (
            <button
              key={`${file.name} ${file.lastModified}`}
              type="button"
              aria-label={`Remove ${file.name}`}
              onClick={() => setFiles(files.filter((one) => one !== file))}
            >
              <span className="clipped">{file.name}</span> <X />
            </button>
          ))}
        </div>
        <div className="tools">
          <FileButton label="Attach files" multiple onFiles={attach}>
            <Paperclip />
          </FileButton>
          {children}
          <button type="submit" className="primary" aria-label="Send" disabled={!text.trim() || sending.isBusy}>
            <SendHorizontal />
          </button>
        </div>
      </div>
    </form>
  );
}
