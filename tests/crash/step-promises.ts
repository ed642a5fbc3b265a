// What is promised of a flow's steps and its lock after a crash.
import type { LoggedEvent } from '../../shared/events/index.ts';
import { type Evidence, ofType, unknownCalls } from './promises.ts';

type Log = readonly LoggedEvent[];

const between = (log: Log, after: number, before = log.length + 1): Log => log.slice(after, before - 1);

/** Each sign that a step is at work: an attempt, or one of its commands. */
const workIn = (log: Log): { seq: number; run: string; step: string }[] =>
  ofType(log, 'step.started', 'tool.started').flatMap(({ seq, data }) => {
    const run = 'inline' in data ? data.inline : data.run;
    return run && data.step ? { seq, run, step: data.step } : [];
  });

/** The attempts that were under way at a crash. Read from the order of events, and not from what the daemon made of it. */
export const cutShort = (log: Log): LoggedEvent<'step.started'>[] =>
  ofType(log, 'step.started', 'step.ended', 'question.asked', 'session.recovered').flatMap((event, index, all) =>
    event.type === 'step.started' && all[index + 1]?.type === 'session.recovered' ? event : [],
  );

const STEP_PROMISES: Record<string, (evidence: Evidence, marks: readonly string[]) => (string | number)[]> = {
  'a done step ran again': ({ log }) =>
    ofType(log, 'step.ended')
      .filter(({ data }) => data.status === 'done')
      .flatMap(({ seq, data }) =>
        workIn(between(log, seq)).filter((on) => on.run === data.run && on.step === data.step),
      )
      .map(({ seq }) => seq),

  'a step that was cut short ran again unasked': ({ log }) =>
    cutShort(log).flatMap(({ seq, data: { run, step } }) => {
      const crash = ofType(between(log, seq), 'session.recovered')[0]?.seq ?? seq;
      const again = workIn(between(log, crash)).find((on) => on.run === run);
      const meanwhile = between(log, crash, again?.seq);
      const asked = ofType(meanwhile, 'question.asked').flatMap(({ data }) =>
        data.kind === 'confirm' && data.run === run && data.step === step ? data.id : [],
      );
      const answers = ofType(meanwhile, 'question.answered');
      return !again || answers.some(({ data }) => asked.includes(data.id) && data.answer === 'yes') ? [] : again.seq;
    }),

  'a step ran with no approval before it': ({ log }) =>
    workIn(log).flatMap(({ seq, run, step }) => {
      const approvals = ofType(between(log, 0, seq), 'approval.given');
      return step !== 'ship' || approvals.some(({ data }) => data.run === run) ? [] : seq;
    }),

  'an acknowledged approval was lost': ({ witness, log }) => {
    const stored = ofType(log, 'approval.given').map(({ data }) => data.question);
    return [...witness.approvals].filter((question) => !stored.includes(question));
  },

  'on_failure ran twice for one failure': ({ log }) =>
    ofType(log, 'step.ended', 'tool.started').flatMap((event, index, all) => {
      if (event.type !== 'tool.started' || !event.data.call.startsWith('undo-')) return [];
      const before = all[index - 1];
      return before?.type === 'step.ended' && before.data.status === 'failed' ? [] : event.seq;
    }),

  "a step's command did not run as often as is recorded": ({ log }, marks) => {
    const jobs = new Map(ofType(log, 'params.resolved').map(({ data }) => [data.run, data.params.job?.value]));
    const unknown = unknownCalls(log);
    const recorded = ofType(log, 'tool.started').map(({ data }) => ({
      mark: `${jobs.get(data.inline ?? '')} ${data.call.split('-')[0]} ${data.step}`,
      isCertain: !unknown.includes(data.call),
    }));
    const own = marks.filter((mark) => [...jobs.values()].includes(mark.split(' ')[0]));
    return [...new Set([...own, ...recorded.map(({ mark }) => mark)])].filter((mark) => {
      const calls = recorded.filter((call) => call.mark === mark);
      const times = own.filter((one) => one === mark).length;
      return times > calls.length || times < calls.filter(({ isCertain }) => isCertain).length;
    });
  },

  'a step ran without its lock': ({ log }) => {
    const holds = holdsIn(log);
    return workIn(log).flatMap(({ seq, run }) =>
      holds.some(({ from, to }) => from.data.run === run && from.seq < seq && (!to || seq < to.seq)) ? [] : seq,
    );
  },
};

type Hold = { from: LoggedEvent<'lock.taken'>; to: LoggedEvent | undefined };

const holdsIn = (log: Log): Hold[] =>
  ofType(log, 'lock.taken').map((from) => ({
    from,
    to: ofType(between(log, from.seq), 'run.ended').find(({ data }) => data.run === from.data.run),
  }));

/** `holder` is the run for whose sake a new one has just been refused the lock. */
function brokenByLock(logs: readonly Log[], holder: string | null): string[] {
  const holds = logs.flatMap(holdsIn);
  const isWithin = ({ from: { time } }: Hold, { from, to }: Hold): boolean =>
    from.time <= time && (!to || time < to.time);
  const open = holds.find(({ to }) => !to)?.from.data.run ?? null;
  return [
    ...holds
      .filter((hold) => holds.some((other) => other !== hold && isWithin(hold, other)))
      .map(({ from }) => `two runs held one lock (${from.data.run})`),
    ...(holder && holder !== open ? [`a lock outlived its run (${holder})`] : []),
    ...(open && !holder ? [`an open run lost its lock (${open})`] : []),
  ];
}

/** `marks` are the commands' own account of what ran. */
export function brokenBySteps(
  sessions: readonly Evidence[],
  marks: readonly string[],
  holder: string | null,
): string[] {
  const broken = Object.entries(STEP_PROMISES).flatMap(([promise, find]) =>
    sessions.flatMap((evidence) => find(evidence, marks)).map((where) => `${promise} (${where})`),
  );
  const logs = sessions.map(({ log }) => log);
  return [...broken, ...brokenByLock(logs, holder)];
}
