// An open question: all that a yes would cover, and the ways to answer it.
import './questions.css';
import { type ReactElement, type ReactNode, useEffect, useState } from 'react';
import { escapeControls } from '../../../../shared/escape.ts';
import type { ApproveQuestion, Question } from '../../../../shared/events/question.ts';
import { diffBlock } from '../../../../shared/page/timeline.ts';
import type { TypedAnswer } from '../../../../shared/protocol/methods.ts';
import type { Field } from '../../../../shared/protocol/views.ts';
import { count, withoutFileNames } from '../../../../shared/wording.ts';
import { type Consent, consentsTo } from '../../../conversation/consent.ts';
import { type Action, useAction, useHost } from '../hooks.ts';
import { link } from '../link.ts';
import { Markdown } from '../markdown.tsx';
import { keepMode, modeOf } from '../modes.tsx';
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

/** A click that comes this soon after a card appears or moves was meant for another. */
const REACTION_MS = 500;

function useSettled(place: string): boolean {
  const [settled, setSettled] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSettled(place), REACTION_MS);
    return () => clearTimeout(timer);
  }, [place]);
  return settled === place;
}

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
      return <Markdown text={question.plan} />;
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
  action,
}: {
  question: ApproveQuestion;
  action: Action;
}): ReactElement {
  const [reason, setReason] = useState('');
  const approve = (): Promise<unknown> => link.request('approve', { question: id, reason: reason.trim() || undefined });
  const goOn = (): Promise<unknown> => approve().then(() => link.request('resume', { run, detach: true }));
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

function Consents({ question, answer }: { question: Question; answer: Answer }): ReactElement {
  const [reason, setReason] = useState('');
  const takesReason = question.kind !== 'confirm';
  return (
    <div className="tools">
      {consentsTo(question).map(({ label, yes, options }) => (
        <button
          key={label}
          type="button"
          className={yes && !options ? 'primary' : undefined}
          onClick={() => answer(yes ? { yes } : { yes, reason: reason.trim() || undefined }, options)}
        >
          {escapeControls(label)}
        </button>
      ))}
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

function Values({ question, fields, answer }: { question: Question; fields: Field[]; answer: Answer }): ReactElement {
  // The text lists each missing value on a line of its own, with what was wrong with the last try.
  const remarkOn = (name: string): string | undefined =>
    question.text
      .split('\n')
      .find((line) => line.startsWith(`  ${name}: `))
      ?.slice(name.length + 4);
  return (
    <ValuesForm fields={fields} remarkOn={remarkOn} onSubmit={(values) => answer({ values })}>
      <button type="submit" className={question.kind === 'collect' ? 'primary' : undefined}>
        Send values
      </button>
    </ValuesForm>
  );
}

/** `place` changes whenever the card moves. */
type Props = { question: Question; session: string; fields?: Field[] | undefined; place?: string };

export function QuestionCard({ question, session, fields = [], place = '' }: Props): ReactElement {
  const [{ readOnly }, action, isSettled] = [useHost(), useAction(), useSettled(place)];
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
  if (readOnly)
    return (
      <div className="asking">
        <Asked question={question} />
      </div>
    );
  return (
    <fieldset className="asking" aria-label={KINDS[kind]} disabled={action.isBusy || !isSettled}>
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
      {kind === 'approve' && <Approval question={question} action={action} />}
      {(kind === 'permission' || kind === 'plan' || kind === 'confirm') && (
        <Consents question={question} answer={answer} />
      )}
      {kind === 'confirm' && fields.length > 0 && (
        <details>
          <summary>Change the values</summary>
          <Values question={question} fields={fields} answer={answer} />
        </details>
      )}
      <Problem>{action.error}</Problem>
    </fieldset>
  );
}
