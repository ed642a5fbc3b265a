// A run's phases and steps, as bars on one axis of time.
import { type ReactElement, useEffect, useState } from 'react';
import { oneLine } from '../../../../shared/escape.ts';
import { stepTone, toneOf } from '../../../../shared/page/runs.ts';
import type { StepView } from '../../../../shared/protocol/views.ts';
import { count, joined, utc } from '../../../../shared/wording.ts';
import { duration } from './pieces.tsx';
import type { Story } from './reading.ts';

type Span = { from: number; to: number; tone: string };
/** One with no `spans` was never reached, or took no time. */
type Lane = { name: string; note: string; spans: Span[]; status?: StepView['status'] };

function phaseLanes({ phases, view }: Story, end: number): Lane[] {
  return phases.map(({ phase, time, reported }, index) => {
    const next = phases[index + 1];
    const isOutcome = !next && view.ended !== null;
    const tone = isOutcome || phase === 'failed' ? toneOf(phase) : next ? 'past' : 'open';
    const span = { from: Date.parse(time), to: next ? Date.parse(next.time) : end, tone };
    return { name: phase, note: reported ? 'reported by the model' : '', spans: [span] };
  });
}

/** A span for each attempt. One that is followed by another has failed, or been asked for anew. */
function stepLanes({ events, view }: Story, end: number): Lane[] {
  const attempts = new Map<string, Span[]>(view.steps.map(({ name }) => [name, []]));
  for (const { type, data, time } of events) {
    if ((type !== 'step.started' && type !== 'step.ended') || data.run !== view.id) continue;
    const [spans = [], at] = [attempts.get(data.step), Date.parse(time)];
    const last = spans.at(-1);
    if (last?.tone === 'open')
      Object.assign(last, { to: at, tone: type === 'step.ended' ? stepTone(data.status) : 'bad' });
    if (type === 'step.started') spans.push({ from: at, to: end, tone: 'open' });
  }
  return view.steps.map(({ name, kind, status, attempts: tries }) => ({
    name,
    status,
    note: joined(kind, tries > 1 && count(tries, 'attempt')),
    spans: attempts.get(name) ?? [],
  }));
}

function Lanes({
  title,
  lanes,
  start,
  end,
}: {
  title: string;
  lanes: Lane[];
  start: number;
  end: number;
}): ReactElement {
  const share = (ms: number): string => `${(100 * ms) / Math.max(1, end - start)}%`;
  return (
    <>
      <h3>{title}</h3>
      <ol aria-label={title}>
        {lanes.map(({ name, note, spans, status }, index) => {
          const ms = spans.reduce((sum, { from, to }) => sum + to - from, 0);
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: a phase can come twice, and lanes are only added
            <li key={index}>
              <span>
                <b>{oneLine(name)}</b> {status && <span className={`pill ${stepTone(status)}`}>{status}</span>}{' '}
                <small>{note}</small>
              </span>
              <div>
                {spans.map(({ from, to, tone }) => (
                  <i
                    key={from}
                    className={tone}
                    title={`From ${utc(new Date(from).toISOString())}, for ${duration((to - from) / 1000)}`}
                    style={{ left: share(from - start), width: share(to - from) }}
                  />
                ))}
              </div>
              <span>{ms > 0 && duration(ms / 1000)}</span>
            </li>
          );
        })}
      </ol>
    </>
  );
}

/** Its end, or the present for as long as it has none. */
export function useEnd(ended: string | null): number {
  const [, tick] = useState(0);
  useEffect(() => {
    if (ended) return;
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [ended]);
  return ended ? Date.parse(ended) : Date.now();
}

export function Spans({ story }: { story: Story }): ReactElement {
  const { started, ended, steps } = story.view;
  const axis = { start: Date.parse(started), end: useEnd(ended) };
  return (
    <div className="panel run-spans">
      <Lanes title="Phases" lanes={phaseLanes(story, axis.end)} {...axis} />
      {steps.length > 0 && <Lanes title="Steps" lanes={stepLanes(story, axis.end)} {...axis} />}
      <p>
        <time>{utc(started)}</time>
        <time>{ended ? utc(ended).replace(`${started.slice(0, 10)} `, '') : 'now'}</time>
      </p>
    </div>
  );
}
