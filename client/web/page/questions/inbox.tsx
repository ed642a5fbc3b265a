import { CircleCheck } from 'lucide-react';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { shortId } from '../../../../shared/wording.ts';
import { useLive } from '../live.tsx';
import { Ago, Await, Empty, Sheet } from '../parts.tsx';
import { titleOf } from '../sessions/list.tsx';
import { KINDS, QuestionCard } from './question-card.tsx';

export function InboxView(): ReactElement {
  const { inbox, sessions } = useLive();
  return (
    <Sheet title="Inbox">
      <Await loaded={inbox}>
        {(entries) =>
          entries.length === 0 ? (
            <Empty icon={CircleCheck} title="Nothing is waiting">
              When a session needs a value, a permission or an approval, its question appears here.
            </Empty>
          ) : (
            entries.map(({ id, kind, question, fields, session_id, run, asked }, index) => {
              const session = sessions.data?.find((one) => one.id === session_id);
              return (
                <article key={id} className="panel inbox-entry">
                  <header className="tools">
                    <span className="pill open">{KINDS[kind]}</span>
                    <h2 className="clipped">
                      <Link href={`/sessions/${session_id}`}>{session ? titleOf(session) : shortId(session_id)}</Link>
                    </h2>
                    {run && <Link href={`/runs/${run}`}>Run {shortId(run)}</Link>}
                    <Ago time={asked} />
                  </header>
                  {session && <small>in {session.cwd}</small>}
                  {question && (
                    <QuestionCard
                      question={question}
                      session={session_id}
                      fields={fields}
                      place={entries
                        .slice(0, index)
                        .map((above) => above.id)
                        .join()}
                    />
                  )}
                </article>
              );
            })
          )
        }
      </Await>
    </Sheet>
  );
}
