// The conversation as a list of which only what is on screen is drawn, and below it what is going on now.
import { ArrowDown } from 'lucide-react';
import type { ReactElement } from 'react';
import { Virtualizer } from 'virtua';
import { Link } from 'wouter';
import { glimpse } from '../../../../shared/escape.ts';
import type { StatusView } from '../../../../shared/protocol/views.ts';
import { describeHook, describeProgress, joined } from '../../../../shared/wording.ts';
import { spentBy } from '../../../conversation/subagents.ts';
import { useAction } from '../hooks.ts';
import { useLive } from '../live.tsx';
import { Markdown } from '../markdown.tsx';
import { Problem, Spinner, Verbatim } from '../parts.tsx';
import { KINDS, QuestionCard } from '../questions/question-card.tsx';
import { CallLabel, EntryView, Prompt } from './blocks.tsx';
import { useScrolling } from './scrolling.ts';
import type { Entry, Transcript } from './transcript.ts';

/** Earlier messages are read once the top is this near. */
const NEAR_TOP = 1200;

type Props = { transcript: Transcript; status: StatusView };

function Now({ transcript, status: { id, cwd, root, agents: children } }: Props): ReactElement {
  const view = transcript.followed.conversation;
  const { reply, thinking, calls, agents, hooks, live, queue, steering, question } = view;
  const fields = useLive().inbox.data?.find((entry) => entry.id === question?.id)?.fields;
  const isIdle = !reply && calls.size + agents.size + hooks.length === 0;
  const doing = view.turn?.stopping
    ? 'Stopping…'
    : view.summarising
      ? 'Summarising…'
      : glimpse(thinking.slice(-150)) || 'Working…';
  return (
    <div className="now">
      {reply && <Markdown text={reply} />}
      {[...calls].map(([call, tool]) => (
        <div key={call}>
          <p className="doing">
            <Spinner />
            <CallLabel tool={tool} cwd={cwd} />
            {live?.call === call && live.progress && <small>{describeProgress(live.progress)}</small>}
          </p>
          {live?.call === call && live.output && <Verbatim text={live.output.trimEnd()} />}
        </div>
      ))}
      {[...agents].map(([call, agent], index) => (
        <p key={call} className="doing">
          <Spinner />
          <CallLabel tool={agent.tool} cwd={cwd} />
          <small className="clipped">{joined(glimpse(agent.doing), spentBy(agent))}</small>
          {children.length === agents.size && <Link href={`/sessions/${children[index]?.id}`}>Watch</Link>}
        </p>
      ))}
      {hooks.map(({ started, index, hook }) => (
        <p key={`${started} ${index}`} className="doing">
          <Spinner /> Hook: {describeHook(hook)}
        </p>
      ))}
      {view.isBusy && isIdle && (
        <p className="doing">
          <Spinner /> <span className="clipped">{doing}</span>
        </p>
      )}
      {view.turn &&
        [...queue].map(([seq, { text }]) => (
          <Prompt key={seq} text={text} remark={steering.has(seq) ? 'Joins at the next step' : 'Waits for this turn'} />
        ))}
      {question && !root && !view.turn && (
        <div className="panel open-question">
          <span className="pill open">{KINDS[question.kind]}</span>
          <QuestionCard key={question.id} question={question} session={id} fields={fields} />
        </div>
      )}
    </div>
  );
}

export function Conversation({ transcript, status }: Props): ReactElement {
  const earlier = useAction();
  const { entries, hasEarlier, followed } = transcript;
  const open = status.root ? null : followed.conversation.question;
  const rows: (Entry | 'now')[] = [
    ...entries.filter(({ block }) => block.kind !== 'question' || block.question.id !== open?.id),
    'now',
  ];
  const readEarlier = (): void => void earlier.run(() => transcript.readEarlier());
  const { isAtEnd, goToEnd, scroller } = useScrolling((offset) => {
    if (offset < NEAR_TOP && hasEarlier && !earlier.isBusy && !earlier.error) readEarlier();
  });

  return (
    <div className="conversation">
      {hasEarlier && (
        <button type="button" className="quiet earlier" onClick={readEarlier}>
          {earlier.isBusy && <Spinner />} Earlier messages load as you scroll up
        </button>
      )}
      <Problem>{earlier.error}</Problem>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <section {...scroller} tabIndex={0} aria-label="Conversation">
        <Virtualizer data={rows} shift={transcript.grewUpwards} keepMounted={[rows.length - 1]}>
          {(row) =>
            row === 'now' ? (
              <div key="now" className="entry">
                <Now transcript={transcript} status={status} />
              </div>
            ) : (
              <div key={row.key} className={`entry is-${row.block.kind}`}>
                <EntryView entry={row} cwd={status.cwd} />
              </div>
            )
          }
        </Virtualizer>
      </section>
      {!isAtEnd && (
        <button type="button" className="latest" onClick={goToEnd}>
          <ArrowDown /> {open ? 'A question waits' : 'Latest'}
        </button>
      )}
    </div>
  );
}
