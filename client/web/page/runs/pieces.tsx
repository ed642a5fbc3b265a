// What the list, a run's page and a comparison have in common.
import { ChevronRight } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';
import { oneLine } from '../../../../shared/escape.ts';
import { toneOf } from '../../../../shared/page/runs.ts';
import type { RunView } from '../../../../shared/protocol/views.ts';
import { withRefusals } from '../../../../shared/wording.ts';

export function duration(seconds: number): string {
  if (seconds <= 0) return '0 s';
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 9.95 ? 1 : 0)} s`;
  const [whole, minutes, hours] = [Math.round(seconds), Math.round(seconds / 60), Math.round(seconds / 3600)];
  if (whole < 3600) return `${Math.floor(whole / 60)} m ${whole % 60} s`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} m`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** From its start to its end, or to now. */
export const secondsOf = ({ started, ended }: RunView): number =>
  ((ended ? Date.parse(ended) : Date.now()) - Date.parse(started)) / 1000;

export const fileName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

export const Phase = ({ run }: { run: RunView }): ReactElement => (
  <span className={`pill ${run.ended ? toneOf(run.phase) : 'open'}`}>{oneLine(withRefusals(run.phase, run))}</span>
);

type FoldProps = { title: string; aside?: ReactNode; open?: boolean; children: ReactNode };

/** Its `children` are drawn, and so loaded, only while it is open. */
export function Fold({ title, aside, open = false, children }: FoldProps): ReactElement {
  const [isOpen, setOpen] = useState(open);
  return (
    <details className="run-fold" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight />
        <b>{oneLine(title)}</b>
        <span>{aside}</span>
      </summary>
      {isOpen && <div>{children}</div>}
    </details>
  );
}

export const Section = ({ title, children }: { title: string; children: ReactNode }): ReactElement => (
  <section className="run-section" aria-label={title}>
    <h2>{title}</h2>
    {children}
  </section>
);

type SomeProps<T> = { items: readonly T[]; atOnce: number; children(shown: T[]): ReactNode };

/** The first of a list that may be very long, and a way to the rest. */
export function Some<T>({ items, atOnce, children }: SomeProps<T>): ReactElement {
  const [most, setMost] = useState(atOnce);
  return (
    <>
      {children(items.slice(0, most))}
      {items.length > most && (
        <button type="button" className="run-more" onClick={() => setMost(most * 3)}>
          Show more ({(items.length - most).toLocaleString('en')} left)
        </button>
      )}
    </>
  );
}
