// One session: how it stands, its conversation, and the way to steer it.
import { ChevronLeft, FileDiff, MessagesSquare, Play, Square } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { refusal } from '../../../../shared/errors.ts';
import type { PermissionMode } from '../../../../shared/events/values.ts';
import { stepTone, toneOf } from '../../../../shared/page/runs.ts';
import type { RunView, StatusView } from '../../../../shared/protocol/views.ts';
import { cost, joined, shortId } from '../../../../shared/wording.ts';
import { useAction, useHost, useTitle } from '../hooks.ts';
import { link, sendPrompt } from '../link.ts';
import { useLive } from '../live.tsx';
import { keepMode, ModeSelect, modeOf, resumeRun } from '../modes.tsx';
import { Loading, Problem, Sheet } from '../parts.tsx';
import { Changes } from './changes.tsx';
import { Composer } from './composer.tsx';
import { Conversation } from './conversation.tsx';
import { StatePill, titleOf } from './list.tsx';
import { type Transcript, useTranscript } from './transcript.ts';

type Props = { transcript: Transcript; status: StatusView };

export const Back = (): ReactElement => (
  <Link className="button quiet back" href="/sessions" aria-label="All sessions">
    <ChevronLeft />
  </Link>
);

function RunStrip({
  run: { id, session_id: session, skill, phase, steps, ended },
  canAct,
}: {
  run: RunView;
  canAct: boolean;
}): ReactElement {
  const resuming = useAction();
  const canGoOn = canAct && steps.length > 0 && (phase === 'failed' || (ended === null && phase === 'executing'));
  return (
    <div className="tools run-strip">
      <Link href={`/runs/${id}`}>/{skill}</Link>
      <span className={`pill ${toneOf(phase)}`}>{phase}</span>
      {steps.length > 0 && (
        <ol aria-label="Steps">
          {steps.map(({ name, status }) => (
            <li key={name} className={stepTone(status)}>
              {name} <small>{status}</small>
            </li>
          ))}
        </ol>
      )}
      {canGoOn && (
        <button type="button" onClick={() => resuming.run(() => resumeRun(id, session))}>
          <Play /> Resume
        </button>
      )}
      <Problem>{resuming.error}</Problem>
    </div>
  );
}

function Controls({ transcript, status }: Props): ReactElement {
  const { id: session } = status;
  const { isBusy, turn, question } = transcript.followed.conversation;
  const action = useAction();
  const [, redraw] = useState<PermissionMode>();
  const mode = modeOf(session);
  const answered = isBusy ? undefined : question?.id;

  function send(text: string, files: string[]): Promise<string> {
    const isStop = /^\/(cancel|restart)$/.test(text);
    if (isBusy && text.startsWith('/') && !isStop)
      throw refusal('a skill needs a turn of its own. Send it once this one has ended.');
    // Words answer only the question that is on screen.
    const target = answered ? { answer: answered } : { resume: session, seen: transcript.seen };
    return sendPrompt({
      text,
      files,
      target,
      options: { permission_mode: mode, steer: (isBusy && !isStop) || undefined },
    });
  }

  function changeMode(next: PermissionMode | undefined): void {
    keepMode(session, next);
    redraw(next);
    if (next) void action.run(() => link.request('mode', { session, mode: next }));
  }

  const placeholder = isBusy
    ? 'Steer this turn'
    : question
      ? 'Answer in your own words'
      : 'Send a prompt, or / for a skill';
  return (
    <>
      <Problem>{action.error}</Problem>
      <Composer session={session} question={answered} placeholder={placeholder} send={send}>
        <ModeSelect mode={turn ? status.mode : mode} onChange={changeMode} />
        {(isBusy || question) && (
          <button
            type="button"
            onClick={() => action.run(() => link.request('cancel', { session, prompt: turn?.prompt }))}
          >
            <Square /> Cancel
          </button>
        )}
      </Composer>
    </>
  );
}

function Opened({ transcript, status, showsChanges }: Props & { showsChanges: boolean }): ReactElement {
  const { id, root, cwd, model, context, total_cost_usd: spent, runs } = status;
  const [{ readOnly }, { sessions }] = [useHost(), useLive()];
  const { isBusy, question } = transcript.followed.conversation;
  const listed = sessions.data?.find((one) => one.id === id);
  const title = listed ? titleOf(listed) : `${root ? 'Subagent' : 'Session'} ${shortId(id)}`;
  useTitle(title);
  const canAct = !readOnly && !root;
  return (
    <>
      <header className="session-head">
        <Back />
        <div className="clipped">
          <h1 className="clipped">{title}</h1>
          <small title={cwd}>
            {joined(
              cwd.split('/').at(-1),
              model,
              context && `context ${Math.round((100 * context.tokens) / context.window)}%`,
              spent ? cost(spent) : null,
              shortId(id),
            )}
          </small>
        </div>
        <StatePill state={isBusy ? 'running' : question ? 'waiting' : 'idle'} />
        {root ? (
          <Link className="button" href={`/sessions/${root}`}>
            Its parent
          </Link>
        ) : (
          <Link className="button" href={`/sessions/${id}${showsChanges ? '' : '/changes'}`}>
            {showsChanges ? <MessagesSquare /> : <FileDiff />} {showsChanges ? 'Conversation' : 'Changes'}
          </Link>
        )}
      </header>
      {runs.map((run) => (
        <RunStrip key={run.id} run={run} canAct={canAct && !isBusy && !question} />
      ))}
      <Problem>{transcript.followed.trouble}</Problem>
      {showsChanges ? (
        <Changes session={id} version={isBusy ? null : transcript.seen} />
      ) : (
        <Conversation transcript={transcript} status={status} />
      )}
      {canAct && !showsChanges && <Controls transcript={transcript} status={status} />}
    </>
  );
}

export function Session({ id, showsChanges }: { id: string; showsChanges: boolean }): ReactNode {
  const transcript = useTranscript(id);
  const { status, trouble } = transcript?.followed ?? {};
  const { sessions } = useLive();
  const isDeleted = trouble && !status?.root && sessions.data?.every((one) => one.id !== status?.id);
  if (transcript && status && !isDeleted)
    return <Opened transcript={transcript} status={status} showsChanges={showsChanges} />;
  if (!trouble) return <Loading />;
  return (
    <Sheet title="This session cannot be opened">
      <Problem>{trouble}</Problem>
      <Link href="/sessions">All sessions</Link>
    </Sheet>
  );
}
