// The list of sessions and the inbox, which every view may show, kept up to date.
import { createContext, type ReactElement, type ReactNode, useContext, useEffect, useMemo, useState } from 'react';
import { messageOf } from '../../../shared/errors.ts';
import type { Item } from '../../../shared/protocol/methods.ts';
import type { InboxEntry, SessionView } from '../../../shared/protocol/views.ts';
import { type Loaded, useLink, useRequest } from './hooks.ts';
import { link } from './link.ts';

type Live = { sessions: Loaded<SessionView[]>; inbox: Loaded<InboxEntry[]> };

const NOT_YET = { reload: () => {} };
const LiveContext = createContext<Live>({ sessions: NOT_YET, inbox: NOT_YET });

export const useLive = (): Live => useContext(LiveContext);

const URGENCY = { waiting: 0, running: 1, idle: 2 };

const inOrder = (sessions: Iterable<SessionView>): SessionView[] =>
  [...sessions].sort((a, b) => URGENCY[a.state] - URGENCY[b.state] || (a.updated < b.updated ? 1 : -1));

function useSessions(): Loaded<SessionView[]> {
  const { connections } = useLink();
  const [loaded, setLoaded] = useState<Omit<Loaded<SessionView[]>, 'reload'>>({});
  // biome-ignore lint/correctness/useExhaustiveDependencies: each connection follows anew
  useEffect(() => {
    const [stop, known] = [new AbortController(), new Map<string, SessionView>()];
    const onItem = (item: Item): void => {
      if (item.kind !== 'sessions') return;
      if (item.whole) known.clear();
      for (const id of item.removed) known.delete(id);
      for (const session of item.sessions) known.set(session.id, session);
      setLoaded({ data: inOrder(known.values()) });
    };
    link.request('sessions', { follow: true }, { onItem, signal: stop.signal }).catch((error: unknown) => {
      if (!stop.signal.aborted) setLoaded((before) => (before.data ? before : { error: messageOf(error) }));
    });
    return () => stop.abort();
  }, [connections]);
  return useMemo(() => ({ ...loaded, reload: () => location.reload() }), [loaded]);
}

export function LiveProvider({ children }: { children: ReactNode }): ReactElement {
  const sessions = useSessions();
  const waiting = sessions.data?.filter(({ state }) => state === 'waiting').map(({ id, updated }) => id + updated);
  const inbox = useRequest('inbox', { full: true }, waiting?.join());
  return <LiveContext value={{ sessions, inbox }}>{children}</LiveContext>;
}
