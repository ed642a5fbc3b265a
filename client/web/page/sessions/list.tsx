// All sessions, live, with those that wait first; or what a search found.
import { MessagesSquare, Plus, SearchX } from 'lucide-react';
import { type ReactElement, useDeferredValue } from 'react';
import { VList } from 'virtua';
import { Link, useSearchParams } from 'wouter';
import { glimpse } from '../../../../shared/escape.ts';
import type { SessionState, SessionView } from '../../../../shared/protocol/views.ts';
import { shortId } from '../../../../shared/wording.ts';
import { useHost, useLoaded } from '../hooks.ts';
import { link } from '../link.ts';
import { useLive } from '../live.tsx';
import { Ago, Await, Empty, Problem, Spinner } from '../parts.tsx';

export const titleOf = ({ name, title, id }: SessionView): string => glimpse(name ?? title) || shortId(id);

export function StatePill({ state }: { state: SessionState }): ReactElement | null {
  if (state === 'idle') return null;
  if (state === 'waiting') return <span className="pill open">waiting</span>;
  return (
    <span className="pill good">
      <Spinner /> running
    </span>
  );
}

type RowProps = { session: SessionView; snippet: string | undefined; query: string; isOpen: boolean };

const Row = ({ session, snippet, query, isOpen }: RowProps): ReactElement => (
  <Link
    className="session-row"
    href={`/sessions/${session.id}${query && `?${new URLSearchParams({ q: query })}`}`}
    aria-current={isOpen ? 'page' : undefined}
  >
    <b className="clipped">{titleOf(session)}</b>
    <StatePill state={session.state} />
    <span className="clipped">{snippet ? glimpse(snippet) : session.cwd.split('/').at(-1)}</span>
    <Ago time={session.updated} />
  </Link>
);

export function SessionList({ open }: { open: string | undefined }): ReactElement {
  const [{ sessions }, { readOnly }, [params, setParams]] = [useLive(), useHost(), useSearchParams()];
  const typed = params.get('q') ?? '';
  const query = useDeferredValue(typed.trim());
  const hits = useLoaded('search', async () => (query ? link.request('search', { text: query }) : []), query);
  const snippets = new Map(hits.data?.map(({ root, session_id, snippet }) => [root ?? session_id, snippet]));
  const fits = (session: SessionView): boolean =>
    snippets.has(session.id) ||
    session.id.startsWith(query) ||
    titleOf(session).toLowerCase().includes(query.toLowerCase());
  const shown = (query ? sessions.data?.filter(fits) : sessions.data) ?? [];
  return (
    <section className="session-list" aria-label="All sessions">
      <header className="tools">
        <input
          type="search"
          aria-label="Search sessions"
          placeholder="Search sessions"
          value={typed}
          onChange={({ target }) => setParams(target.value ? { q: target.value } : {}, { replace: true })}
        />
        {!readOnly && (
          <Link className="button" href="/sessions/new">
            <Plus /> New
          </Link>
        )}
      </header>
      <Problem>{hits.error}</Problem>
      <Await loaded={sessions}>
        {() => {
          if (shown.length > 0)
            return (
              <VList data={shown}>
                {(session) => (
                  <Row
                    key={session.id}
                    session={session}
                    snippet={query ? snippets.get(session.id) : undefined}
                    query={query}
                    isOpen={session.id === open}
                  />
                )}
              </VList>
            );
          return query ? (
            <Empty icon={SearchX} title="Nothing found">
              Search covers prompts, replies, commands and paths.
            </Empty>
          ) : (
            <Empty icon={MessagesSquare} title="No sessions yet">
              Those begun here or with <code>annal</code> in a terminal are listed as they happen.
            </Empty>
          );
        }}
      </Await>
    </section>
  );
}
