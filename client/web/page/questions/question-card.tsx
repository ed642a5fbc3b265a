// An open question: all that a yes would cover, and the ways to answer it.
import './questions.css';
import { type ReactElement, type ReactNode, type SyntheticEvent, useEffect, useState } from 'react';
import { messageOf } from '../../../../shared/errors.ts';
import { escapeControls } from '../../../../shared/escape.ts';
import type { ApproveQuestion, Question } from '../../../../shared/events/question.ts';
import { diffBlock } from '../../../../shared/page/timeline.ts';
import type { TypedAnswer } from '../../../../shared/protocol/methods.ts';
import type { Field } from '../../../../shared/protocol/views.ts';
import { count, withoutFileNames } from '../../../../shared/wording.ts';
import { type Consent, consentsTo } from '../../../conversation/consent.ts';
import { type Action, catchFocus, useAction, useHost, useLink, useSettled } from '../hooks.ts';
import { link, sendPrompt } from '../link.ts';
import { Markdown } from '../markdown.tsx';
import { keepMode, modeOf, resumeRun } from '../modes.tsx';
import { Problem, Shared, Verbatim } from '../parts.tsx';
import { AskForm } from './ask-form.tsx';
import { ValuesForm } from './values-form.tsx';

export const KINDS: Record<Question['kind'], string> = {
  collect: 'Needs values',
  confirm: 'Confirm',
  permission: 'Permission',
  ask: 'Question',
  plan: 'Plan',
  approve: 'Approval',
};

const Words = ({ text }: { text: string }): ReactNode => text && <p className="words">{escapeControls(text)}</p>;

/** A flow's question ends by saying what to type. */
const paragraphsOf = ({ text }: Question): string[] => text.split('\n\n').slice(0, -1);

export function Asked({ question }: { question: Question }): ReactNode {
  switch (question.kind) {
    case 'permission': {
      const [first = '', ...rest] = question.text.split('\n');
      return (
        <>
          <Words text={first} />
          {rest.length > 0 && <Verbatim text={rest.join('\n')} />}
          {question.diff && <Shared markup={diffBlock(withoutFileNames(question.diff))} />}
          <details>
            <summary>The whole call</summary>
            <Verbatim text={JSON.stringify(question.tool.input, null, 2)} />
          </details>
        </>
      );
    }
    case 'plan':
      // Markdown can hold words that it does not draw.
      return (
        <>
          <Markdown text={question.plan} />
          <details>
            <summary>As it was written</summary>
            <Verbatim text={question.plan} />
          </details>
        </>
      );
    case 'confirm':
    case 'approve': {
      const isFromFlow = question.kind === 'confirm' && question.step === undefined;
      const [first = '', ...rest] = isFromFlow ? paragraphsOf(question) : question.text.split('\n\n');
      return (
        <>
          <Words text={first} />
          {rest.length > 0 && <Verbatim text={rest.join('\n\n')} />}
        </>
      );
    }
    default:
      return <Words text={question.text} />;
  }
}

function Approval({
  question: { id, run, signers, expires },
  session,
  action,
}: {
  question: ApproveQuestion;
  session: string;
  action: Action;
}): ReactElement {
  const [reason, setReason] = useState('');
  const approve = (): Promise<unknown> => link.request('approve', { question: id, reason: reason.trim() || undefined });
  // Once it is approved, this card is gone.
  const tell = (error: unknown): void => link.tell(`Run ${run} is approved, but has not gone on: ${messageOf(error)}`);
  const goOn = (): Promise<unknown> => approve().then(() => resumeRun(run, session).catch(tell));
  return (
    <>
      {expires && <small>It expires at {new Date(expires).toLocaleString()}.</small>}
      {signers && (
        <div>
          <small>It needs {count(signers.count, 'signature')}. Sign in a terminal, with your key:</small>
          <Verbatim text={`annal approve ${id} --key ~/.ssh/id_ed25519`} />
        </div>
      )}
      <input
        aria-label="Reason"
        placeholder="A reason, which a rejection needs"
        value={reason}
        onChange={({ target }) => setReason(target.value)}
      />
      <div className="tools">
        {!signers && (
          <>
            <button type="button" className="primary" onClick={() => action.run(goOn)}>
              Approve and go on
            </button>
            <button type="button" onClick={() => action.run(approve)}>
              Only approve
            </button>
          </>
        )}
        <button type="button" onClick={() => action.run(() => link.request('reject', { question: id, reason }))}>
          Reject
        </button>
      </div>
    </>
  );
}

type Answer = (answer: TypedAnswer, options?: Consent['options']) => void;

type ConsentsProps = { question: Question; answer: Answer; isOutdated: boolean; children: ReactNode };

function Consents({ question, answer, isOutdated, children }: ConsentsProps): ReactElement {
  const [reason, setReason] = useState('');
  const takesReason = question.kind !== 'confirm';
  return (
    <div className="tools">
      {consentsTo(question).map(({ label, yes, options }) => (
        <button
          key={label}
          type="button"
          disabled={yes && isOutdated}
          className={yes && !options ? 'primary' : undefined}
          onClick={() => answer(yes ? { yes } : { yes, reason: reason.trim() || undefined }, options)}
        >
          {escapeControls(label)}
        </button>
      ))}
      {children}
      {takesReason && (
        <input
          aria-label="Why not"
          placeholder="Why not, for the model"
          value={reason}
          onChange={({ target }) => setReason(target.value)}
        />
      )}
    </div>
  );
}

type ValuesProps = { question: Question; fields: Field[]; answer: Answer; onEdit?(isChanged: boolean): void };

function Values({ question, fields, answer, onEdit }: ValuesProps): ReactElement {
  // The text lists each missing value on a line of its own, with what was wrong with the last try.
  const remarkOn = (name: string): string | undefined =>
    question.text
      .split('\n')
      .find((line) => line.startsWith(`  ${name}: `))
      ?.slice(name.length + 4);
  return (
    <ValuesForm fields={fields} remarkOn={remarkOn} onEdit={onEdit} onSubmit={(values) => answer({ values })}>
      <button type="submit" className={question.kind === 'collect' ? 'primary' : undefined}>
        Send values
      </button>
    </ValuesForm>
  );
}

/** `place` changes whenever the card moves. */
type Props = { question: Question; session: string; fields?: Field[] | undefined; place?: string };

export function QuestionCard({ question, session, fields = [], place = '' }: Props): ReactElement {
  const [{ readOnly }, { isLost, outage, notices }, action] = [useHost(), useLink(), useAction()];
  // A banner moves it too.
  const isHeld = !useSettled(`${place} ${isLost} ${outage === null} ${notices.length}`) || action.isBusy;
  const [hasUnsent, setUnsent] = useState(false);
  useEffect(() => () => void setTimeout(catchFocus), []);
  const { id, kind } = question;
  const answer: Answer = (typed, granted) =>
    action.run(async () => {
      const endsPlanning = kind === 'plan' && 'yes' in typed && typed.yes;
      // A turn that has paused keeps its own mode.
      const mode = endsPlanning
        ? (granted?.permission_mode ?? 'default')
        : kind === 'collect' || kind === 'confirm'
          ? modeOf(session)
          : undefined;
      await link.request('answer', {
        question: id,
        answer: typed,
        options: { ...granted, permission_mode: mode },
        detach: true,
      });
      if (endsPlanning) keepMode(session, mode);
    });
  const skip = (): Promise<boolean> =>
    action.run(() =>
      sendPrompt({ text: 'skip', target: { answer: id }, options: { permission_mode: modeOf(session) } }),
    );
  // A disabled form would take the focus from someone who is typing in it. Enter in a form clicks its button.
  const hold = (event: SyntheticEvent): void => {
    if (!isHeld || !(event.target instanceof Element && event.target.closest('button'))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  if (readOnly)
    return (
      <div className="asking">
        <Asked question={question} />
      </div>
    );
  return (
    <fieldset className="asking" aria-label={KINDS[kind]} aria-disabled={isHeld} onClickCapture={hold}>
      {kind === 'collect' && (
        <Words
          text={paragraphsOf(question)
            .filter((text) => !text.includes('\n  '))
            .join('\n\n')}
        />
      )}
      {kind !== 'collect' && (kind !== 'ask' || question.agent) && <Asked question={question} />}
      {kind === 'collect' && <Values question={question} fields={fields} answer={answer} />}
      {kind === 'ask' && <AskForm parts={question.questions} onSubmit={(choices) => answer({ choices })} />}
      {kind === 'approve' && <Approval question={question} session={session} action={action} />}
      {(kind === 'permission' || kind === 'plan' || kind === 'confirm') && (
        <Consents question={question} answer={answer} isOutdated={hasUnsent}>
          {kind === 'confirm' && question.step !== undefined && (
            <button type="button" onClick={skip}>
              Skip it
            </button>
          )}
          {hasUnsent && <small>Send the values that you changed, or put them back.</small>}
        </Consents>
      )}
      {kind === 'confirm' && fields.length > 0 && (
        <details>
          <summary>Change the values</summary>
          <Values question={question} fields={fields} answer={answer} onEdit={setUnsent} />
        </details>
      )}
      <Problem>{action.error}</Problem>
    </fieldset>
  );
}
