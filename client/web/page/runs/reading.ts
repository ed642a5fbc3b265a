// What the views of runs read from the daemon, and when they read it again.
import { useEffect, useRef, useState } from 'react';
import { failure } from '../../../../shared/errors.ts';
import type { LoggedEvent } from '../../../../shared/events/index.ts';
import { Overview, type RunRecord } from '../../../../shared/overview.ts';
import type { Item, Results } from '../../../../shared/protocol/methods.ts';
import type { RunView, SessionView } from '../../../../shared/protocol/views.ts';
import { type Loaded, useLoaded } from '../hooks.ts';
import { link, type Params } from '../link.ts';
import { useLive } from '../live.tsx';

/** A number that grows when any session changes, but at most once in `ms`. */
export function useChanges(ms = 700): number {
  const { data } = useLive().sessions;
  const [seen, setSeen] = useState(() => ({ data, time: Date.now() }));
  useEffect(() => {
    if (data === seen.data) return;
    const timer = setTimeout(() => setSeen({ data, time: Date.now() }), seen.time + ms - Date.now());
    return () => clearTimeout(timer);
  }, [data, seen, ms]);
  return seen.time;
}

export async function eventsOf<M extends 'log' | 'run.log'>(
  method: M,
  params: Params<M>,
): Promise<{ result: Results[M]; events: LoggedEvent[] }> {
  const events: LoggedEvent[] = [];
  const onItem = (item: Item): void => {
    if (item.kind === 'event') events.push(item.event);
  };
  return { result: await link.request(method, params, { onItem }), events };
}

/** A run, with its part of the log. */
export type Story = RunRecord & Results['run.log'] & { events: LoggedEvent[] };

async function storyOf(view: RunView): Promise<Story> {
  const { result, events } = await eventsOf('run.log', { run: view.id });
  const overview = new Overview();
  for (const event of events) overview.add(event, result.origin, null);
  const record = overview.runs.get(view.id);
  if (!record) throw failure(`the log does not hold the start of this run. Run "annal verify ${view.session_id}".`);
  return { ...record, ...result, view, events };
}

/** Its log is read again only if the run or its session has changed. For a run that has ended, that may be a redaction. */
export function useStory(run: string): Loaded<Story> {
  const { sessions } = useLive();
  const known = useRef<{ story: Story; session: SessionView | undefined }>(null);
  const load = async (): Promise<Story> => {
    const view = await link.request('run', { run });
    // A subagent is not in this list.
    const session = sessions.data?.find(({ id }) => id === view.session_id);
    const isSame = session === known.current?.session;
    const isAtRest = view.ended ? isSame || session?.state === 'running' : isSame && session !== undefined;
    if (!known.current || !isAtRest || JSON.stringify(known.current.story.view) !== JSON.stringify(view))
      known.current = { story: await storyOf(view), session };
    return known.current.story;
  };
  return useLoaded(run, load, useChanges());
}

/** Every request that a session makes while a run is open counts toward that run. */
export const requestsOf = ({ events }: Pick<Story, 'events'>): LoggedEvent<'model.requested'>[] =>
  events.filter((event) => event.type === 'model.requested');

export const modelsOf = (story: Story): string =>
  [...new Set(requestsOf(story).map(({ data }) => data.model))].join(', ');

/** Why it ended as it did, if the log says. */
export const reasonOf = ({ view, events }: Story): string | null =>
  events
    .filter((event) => event.type === 'run.ended')
    .find(({ time, data }) => data.run === view.id && time === view.ended)?.data.reason ?? null;

const MOST_BYTES = 500_000;

/** A file, or the start of a long one. `text` is null where it is binary. */
export type Content = { text: string | null; isCut: boolean };

function contentOf(bytes: Uint8Array): Content {
  const marked = { '255,254': 'utf-16le', '254,255': 'utf-16be' }[bytes.subarray(0, 2).join()];
  const text = new TextDecoder(marked).decode(bytes.subarray(0, MOST_BYTES));
  return { text: text.includes('\0') ? null : text, isCut: bytes.length > MOST_BYTES };
}

/** Its SKILL.md, or another `file` of its skill. */
export async function readSource(run: string, file?: string): Promise<Content & { notes: string[] }> {
  const notes: string[] = [];
  const onItem = (item: Item): void => {
    if (item.kind === 'notice') notes.push(item.text);
  };
  const { base64, redacted } = await link.request('run.source', { run, file }, { onItem });
  if (redacted) notes.push('Text in it was masked or redacted, so it no longer has the hash of the file that ran.');
  return { ...contentOf(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))), notes };
}

/** `name` is from the run's output folder. */
export type Output = { name: string; sha256: string; url: string };

export const outputsOf = ({ id, outputs }: RunView): Output[] =>
  outputs.map(({ path, sha256 }) => {
    const name = path.replace(/^.*?\/outputs\/[\da-f-]{36}\/[\da-f]{16}\//s, '');
    return { name, sha256, url: `/outputs/${id}/${sha256}?${new URLSearchParams({ name: path })}` };
  });

export async function readOutput({ url }: Output): Promise<Content> {
  const response = await fetch(url);
  if (!response.ok || !response.body) throw failure(await response.text());
  const reader = response.body.getReader();
  const pieces: BlobPart[] = [];
  for (let size = 0; size <= MOST_BYTES; ) {
    const { value } = await reader.read();
    if (!value) break;
    pieces.push(value);
    size += value.length;
  }
  await reader.cancel();
  return contentOf(new Uint8Array(await new Blob(pieces).arrayBuffer()));
}
