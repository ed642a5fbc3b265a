// One run's page.
import { Columns2, Play } from 'lucide-react';
import { memo, type ReactElement, type ReactNode } from 'react';
import { Link } from 'wouter';
import { describer } from '../../../../shared/descriptions.ts';
import { escapeControls, oneLine } from '../../../../shared/escape.ts';
import type { LoggedEvent } from '../../../../shared/events/index.ts';
import type { Question } from '../../../../shared/events/question.ts';
import { html } from '../../../../shared/page/markup.ts';
import { anchorOf, valuesTable } from '../../../../shared/page/runs.ts';
import { dayRow, momentRow } from '../../../../shared/page/timeline.ts';
import type { RunView } from '../../../../shared/protocol/views.ts';
import { isUnderWay } from '../../../../shared/steps.ts';
import { approver, consent, cost, grouped, shortId, tokensIn, utc, who } from '../../../../shared/wording.ts';
import { useAction, useHost } from '../hooks.ts';
import { useLive } from '../live.tsx';
import { resumeRun } from '../modes.tsx';
import { Ago, Await, Problem, Shared, Sheet, Verbatim } from '../parts.tsx';
import { useChecks } from './checks.tsx';
import { Outputs, SkillFiles } from './files.tsx';
import { duration, Fold, Phase, Section, Some } from './pieces.tsx';
import { modelsOf, reasonOf, requestsOf, type Story, useStory } from './reading.ts';
import { Requests } from './requests.tsx';
import { Spans, useEnd } from './spans.tsx';

const EVENTS_AT_ONCE = 200;
const NAMED_SHARERS = 3;

function Byline({ story: { view, root, origin } }: { story: Story }): ReactElement {
  const { id, session_id: session, started, started_by: by, invoked_by } = view;
  return (
    <p className="run-byline">
      <Phase run={view} /> <code>{id}</code>{' '}
      <span>
        Started <Ago time={started} />
        {invoked_by === 'model' && ' by the model'}
        {by && ` ${invoked_by === 'model' ? 'for' : 'by'} ${oneLine(who(by))}`}, in{' '}
        {root !== session && 'a subagent of '}session <Link href={`/sessions/${root}`}>{shortId(root)}</Link>
        {origin !== session && `, copied by a fork from ${shortId(origin)}`}
      </span>
    </p>
  );
}

function Totals({ story }: { story: Story }): ReactElement {
  const { started, ended, usage, total_cost_usd, cost_shared_with: others } = story.view;
  const seconds = (useEnd(ended) - Date.parse(started)) / 1000;
  const sharers = others.slice(0, NAMED_SHARERS).map((id) => (
    <Link key={id} href={`/runs/${id}`}>
      {shortId(id)}
    </Link>
  ));
  const totals: [string, string, ReactNode][] = [
    ['Took', duration(seconds), ended ? 'from start to end' : 'so far'],
    [
      'Cost',
      cost(total_cost_usd),
      others.length > 0 ? (
        <>
          shared with {sharers}
          {others.length > NAMED_SHARERS && `and ${grouped(others.length - NAMED_SHARERS)} more`}
        </>
      ) : (
        'this run alone'
      ),
    ],
    ['Tokens in', grouped(tokensIn(usage)), `${grouped(usage.output_tokens)} out`],
    ['Requests', grouped(requestsOf(story).length), oneLine(modelsOf(story)) || 'no model'],
  ];
  return (
    <div className="run-tiles">
      {totals.map(([label, figure, note]) => (
        <p key={label}>
          <span>{label}</span> <b>{figure}</b> <small>{note}</small>
        </p>
      ))}
    </div>
  );
}

/** Someone's yes or no, and the question that it answered. */
type Decision = {
  event: LoggedEvent;
  isYes: boolean;
  words: string;
  reason?: string | null;
  question?: Question | undefined;
};

function decisionsOf({ view, events }: Story): Decision[] {
  const asked = new Map(
    events.flatMap(({ type, data }) => (type === 'question.asked' ? [[data.id, data] as const] : [])),
  );
  let confirming: Question | undefined;
  return events.flatMap((event): Decision | [] => {
    const { type, data } = event;
    if (type === 'question.asked' && data.kind === 'confirm') confirming = data;
    if (type === 'run.confirmed' && data.run === view.id)
      return { event, isYes: true, words: consent(data), question: data.how === 'answer' ? confirming : undefined };
    if ((type === 'approval.given' || type === 'approval.refused') && data.run === view.id) {
      const verdict =
        type === 'approval.given'
          ? `approved by ${approver({ ...data, principal: data.signed?.principal })}`
          : `rejected by ${who(data)}`;
      return {
        event,
        isYes: type === 'approval.given',
        words: `step ${data.step} ${verdict}`,
        reason: data.reason,
        question: asked.get(data.question),
      };
    }
    if (type !== 'question.answered' || data.answer === 'text') return [];
    const [question, isYes] = [asked.get(data.id), data.answer === 'yes'];
    if (question?.kind === 'confirm' && !isYes) return { event, isYes, words: `declined by ${who(data)}`, question };
    const subject =
      question?.kind === 'permission' ? `a call of ${question.tool.name}` : question?.kind === 'plan' && 'the plan';
    return subject
      ? { event, isYes, words: `${subject} ${isYes ? 'allowed' : 'refused'} by ${who(data)}`, question }
      : [];
  });
}

function Decisions({ decisions }: { decisions: Decision[] }): ReactElement {
  return (
    <ul className="panel run-decisions">
      {decisions.map(({ event: { seq, time }, isYes, words, reason, question }) => (
        <li key={seq}>
          <span className={`pill ${isYes ? 'good' : 'bad'}`}>{isYes ? 'yes' : 'no'}</span>
          <div>
            <p>
              {oneLine(words)} {reason && <q>{escapeControls(reason)}</q>}
            </p>
            <small>
              {utc(time)} <a href={`#${anchorOf(seq, null)}`}>#{seq}</a>
            </small>
            {question && (
              <Fold title="What was asked">
                <Verbatim text={question.text} />
              </Fold>
            )}
          </div>
        </li>
      ))}
    </ul>
  );
}

const Events = memo(({ events }: { events: LoggedEvent[] }): ReactElement => {
  const describe = describer();
  const moments = events
    .map((event) => ({ event, description: describe(event), redacted: false, subagent: null, depth: 0 }))
    .filter(({ description }) => description.kind !== 'bookkeeping');
  return (
    <Some items={moments} atOnce={EVENTS_AT_ONCE}>
      {(shown) =>
        shown.map((moment, index) => {
          const day = moment.event.time.slice(0, 10);
          const isFirst = !shown[index - 1]?.event.time.startsWith(day);
          return <Shared key={moment.event.seq} markup={html`${isFirst && dayRow(day)}${momentRow(moment)}`} />;
        })
      }
    </Some>
  );
});

function Values({ story }: { story: Story }): ReactNode {
  const { arguments: typed, state } = story.view;
  const [table, hasState] = [valuesTable(story), Object.keys(state).length > 0];
  if (!table && !typed && !hasState) return null;
  return (
    <Section title="Values">
      {table ? (
        <div className="panel run-values">
          <Shared markup={table} />
        </div>
      ) : (
        typed && <Verbatim text={typed} />
      )}
      {hasState && (
        <Fold title="Saved state">
          <Verbatim text={JSON.stringify(state, null, 2)} />
        </Fold>
      )}
    </Section>
  );
}

/** It has been approved, and nothing carries it on. */
const isResting = ({ ended, steps }: RunView): boolean =>
  ended === null && !steps.some(isUnderWay) && steps.findLast(({ status }) => status === 'done')?.kind === 'approve';

function Page({ story }: { story: Story }): ReactElement {
  const { view, root, origin, events } = story;
  const [verify, replay] = useChecks(root);
  const [resuming, { readOnly }, { inbox, sessions }] = [useAction(), useHost(), useLive()];
  const isRunning = sessions.data?.find(({ id }) => id === root)?.state === 'running';
  const isStopped = (view.phase === 'failed' && view.steps.length > 0) || (isResting(view) && !isRunning);
  const canResume = !readOnly && isStopped && root === origin;
  const isAsking = inbox.data?.some(({ run, session_id }) =>
    run ? run === view.id : !view.ended && session_id === root,
  );
  const [reason, decisions] = [reasonOf(story), decisionsOf(story)];
  const resume = (): Promise<boolean> => resuming.run(() => resumeRun(view.id, root));
  const tools = (
    <div className="tools run-actions">
      <Link className="button" href={`/runs?${new URLSearchParams({ skill: view.skill, pick: view.id })}`}>
        <Columns2 /> Compare
      </Link>
      {verify.button}
      {replay.button}
      {canResume && !isAsking && (
        <button type="button" className="primary" disabled={resuming.isBusy} onClick={resume}>
          <Play /> Resume
        </button>
      )}
    </div>
  );
  return (
    <Sheet title={`/${oneLine(view.skill)}`} tools={tools}>
      <Byline story={story} />
      <div className="run-notices">
        <Problem>{resuming.error}</Problem>
        {verify.outcome}
        {replay.outcome}
        {isAsking && (
          <p className="seal open">
            <b>It waits for an answer.</b> The question is in the <Link href="/inbox">inbox</Link>.
          </p>
        )}
        {reason && (
          <div className={`seal ${view.phase === 'failed' ? 'bad' : 'plain'}`}>
            <b>Why it {view.phase === 'failed' ? 'failed' : 'ended'}</b>
            <div className="run-reason">{escapeControls(reason)}</div>
          </div>
        )}
      </div>
      <Totals story={story} />
      <Section title="Timeline">
        <Spans story={story} />
      </Section>
      <Values story={story} />
      {decisions.length > 0 && (
        <Section title="Consent and approvals">
          <Decisions decisions={decisions} />
        </Section>
      )}
      {view.outputs.length > 0 && (
        <Section title="Outputs">
          <Outputs run={view} />
        </Section>
      )}
      <Section title="The skill, as it ran">
        <SkillFiles run={view} />
      </Section>
      <Section title="Requests">
        <Requests session={view.session_id} events={events} />
      </Section>
      <Section title="Events">
        <Events events={events} />
      </Section>
    </Sheet>
  );
}

export function RunPage({ run }: { run: string }): ReactElement {
  const story = useStory(run);
  if (story.data) return <Page key={story.data.view.id} story={story.data} />;
  return (
    <Sheet title="Run" tools={<Link href="/runs">All runs</Link>}>
      <Await loaded={story}>{() => null}</Await>
    </Sheet>
  );
}
