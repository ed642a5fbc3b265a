// Verify and replay, with their progress and their verdicts. Both cover the run's whole session.
import { History, type LucideIcon, ShieldCheck } from 'lucide-react';
import { type ReactElement, type ReactNode, useEffect, useRef, useState } from 'react';
import { messageOf } from '../../../../shared/errors.ts';
import { oneLine } from '../../../../shared/escape.ts';
import { diffBlock } from '../../../../shared/page/timeline.ts';
import type { Item } from '../../../../shared/protocol/methods.ts';
import { count, grouped } from '../../../../shared/wording.ts';
import { link, type Reading } from '../link.ts';
import { Problem, Shared } from '../parts.tsx';
import { Some } from './pieces.tsx';

type Verdict = { tone: 'good' | 'bad' | 'open'; title: string; detail: ReactNode };

type State =
  | { status: 'idle' }
  | { status: 'running'; done?: number; total?: number }
  | { status: 'failed'; error: string }
  | ({ status: 'ended' } & Verdict);

async function verify(session: string, reading: Reading): Promise<Verdict> {
  const results = await link.request('verify', { session, files: true }, reading);
  const faults = results.flatMap((one) =>
    one.faults.map(({ seq, message }) => oneLine(seq ? `#${seq}: ${message}` : message)),
  );
  const [result] = results;
  if (!result?.ok) {
    const detail = (
      <Some items={faults} atOnce={10}>
        {(shown) => (
          <ul>
            {shown.map((fault) => (
              <li key={fault}>{fault}</li>
            ))}
          </ul>
        )}
      </Some>
    );
    return { tone: 'bad', title: `Does not verify: ${count(faults.length, 'fault')}`, detail };
  }
  const { subagents = [], outputs: { matched, unchecked } = { matched: 0, unchecked: [] } } = result;
  const redacted = [result, ...subagents].flatMap((one) => one.redacted).length;
  const intact = [
    count(result.count, 'event'),
    subagents.length > 0 && count(subagents.length, 'subagent'),
    matched > 0 && count(matched, 'output'),
  ].filter((part) => part !== false);
  const detail = (
    <>
      The session's {new Intl.ListFormat('en').format(intact)} are as recorded.
      {redacted > 0 && ` ${count(redacted, 'event')} had text redacted.`}
      {unchecked.length > 0 && ` Not checked: ${count(unchecked.length, 'output')} of another machine.`}
      <small className="hash">Head {result.head}</small>
    </>
  );
  return { tone: 'good', title: 'Verified', detail };
}

async function replay(session: string, reading: Reading): Promise<Verdict> {
  const { turns, not_rechecked: skipped, difference } = await link.request('replay', { session }, reading);
  if (difference) {
    const title = `Replay differs at #${difference.seq}${difference.subagent ? ` of subagent ${difference.subagent}` : ''}`;
    return { tone: 'bad', title, detail: <Shared markup={diffBlock(difference.diff)} /> };
  }
  if (skipped === 0) {
    const detail = `Every decision in the session's ${count(turns, 'turn')} follows from the recorded inputs. No model or tool was called.`;
    return { tone: 'good', title: 'Replay matches', detail };
  }
  const detail = `${grouped(skipped)} of ${count(turns, 'turn')} could not be rechecked, for redacted text or newer rules. The rest match.`;
  return { tone: 'open', title: 'Replay matches in part', detail };
}

type Check = { button: ReactElement; outcome: ReactNode };

function useCheck(label: string, Icon: LucideIcon, work: (reading: Reading) => Promise<Verdict>): Check {
  const [state, setState] = useState<State>({ status: 'idle' });
  const stop = useRef<AbortController>(null);
  useEffect(() => () => stop.current?.abort(), []);

  async function start(): Promise<void> {
    if (state.status === 'running') return;
    stop.current = new AbortController();
    const { signal } = stop.current;
    const onItem = (item: Item): void => {
      if (item.kind === 'progress') setState({ status: 'running', done: item.done, total: item.total });
    };
    setState({ status: 'running' });
    try {
      setState({ status: 'ended', ...(await work({ signal, onItem })) });
    } catch (error) {
      setState(signal.aborted ? { status: 'idle' } : { status: 'failed', error: messageOf(error) });
    }
  }

  return {
    // A disabled button would lose the keyboard's focus.
    button: (
      <button type="button" aria-disabled={state.status === 'running'} onClick={start}>
        <Icon /> {label}
      </button>
    ),
    outcome: (
      <div role="status">
        {state.status === 'running' && (
          <div className="seal plain tools run-progress">
            <b>{label}ing…</b>
            <progress aria-label={`${label}ing`} value={state.done} max={state.total} />
            <button type="button" onClick={() => stop.current?.abort()}>
              Stop
            </button>
          </div>
        )}
        {state.status === 'failed' && <Problem>{state.error}</Problem>}
        {state.status === 'ended' && (
          <div className={`seal ${state.tone}`}>
            <b>{state.title}</b>
            <div>{state.detail}</div>
          </div>
        )}
      </div>
    ),
  };
}

export const useChecks = (session: string): [Check, Check] => [
  useCheck('Verify', ShieldCheck, (reading) => verify(session, reading)),
  useCheck('Replay', History, (reading) => replay(session, reading)),
];
