// What is promised after a crash. Each promise returns the ways in which one session breaks it.
import type { EventType, LoggedEvent } from '../../shared/events/index.ts';
import type { ReplayReport, StatusView, Verification } from '../../shared/protocol/views.ts';
import type { Witness } from './witness.ts';

/** What a client was told before the kill, beside what the next daemon says. */
export type Evidence = {
  witness: Pick<Witness, 'prompts' | 'events' | 'replies' | 'approvals'>;
  log: LoggedEvent[];
  status: Pick<StatusView, 'state' | 'question'> | null;
  faults: Verification['faults'];
  replayed: ReplayReport['difference'];
};

export function ofType<T extends EventType>(log: readonly LoggedEvent[], ...types: T[]): LoggedEvent<T>[] {
  return log.filter((event): event is LoggedEvent & LoggedEvent<T> => types.some((type) => type === event.type));
}

export const unknownCalls = (log: readonly LoggedEvent[]): string[] =>
  ofType(log, 'tool.finished').flatMap(({ data }) =>
    JSON.stringify(data).includes('Outcome unknown') ? data.call : [],
  );

const PROMISES: Record<string, (evidence: Evidence) => (string | number)[]> = {
  'an acknowledged prompt was lost': ({ witness, log }) => {
    const stored = new Map(ofType(log, 'prompt.received').map(({ seq, data }) => [seq, data.text]));
    return [...witness.prompts].filter(([seq, text]) => stored.get(seq) !== text).map(([seq]) => seq);
  },

  'an event that was shown was lost': ({ witness, log }) =>
    [...witness.events].filter(([seq, hash]) => log[seq - 1]?.hash !== hash).map(([seq]) => seq),

  'text that was shown was lost': ({ witness, log }) => {
    const stored = new Map(ofType(log, 'model.responded', 'model.failed').map(({ data }) => [data.request, data.text]));
    return [...witness.replies].filter(([seq, text]) => !stored.get(seq)?.startsWith(text)).map(([seq]) => seq);
  },

  'a request was not closed once': ({ log }) => {
    const closings = ofType(log, 'model.responded', 'model.failed');
    const requests = ofType(log, 'model.requested').map(({ seq }) => seq);
    return requests.filter((seq) => closings.filter(({ data }) => data.request === seq).length !== 1);
  },

  'a call was not started once and closed once': ({ log }) => {
    const marks = ofType(log, 'tool.started', 'tool.finished');
    const calls = ofType(log, 'tool.started').map(({ data }) => data.call);
    return calls.filter((call) => marks.filter(({ data }) => data.call === call).length !== 2);
  },

  'a call of the model was not closed once': ({ log, status }) => {
    const closings = ofType(log, 'tool.finished', 'tool.refused');
    const replies = ofType(log, 'model.responded').slice(0, status?.question ? -1 : undefined);
    const calls = replies.flatMap(({ data }) => data.calls.map(({ id }) => id));
    return calls.filter((call) => closings.filter(({ data }) => data.call === call).length !== 1);
  },

  'a command ran beside another call': ({ log }) => {
    const open = new Map<string, string>();
    return ofType(log, 'tool.started', 'tool.finished').flatMap(({ type, seq, data }) => {
      if (type === 'tool.started') open.set(data.call, data.name);
      else open.delete(data.call);
      return open.size > 1 && [...open.values()].includes('Bash') ? seq : [];
    });
  },

  'replay decides otherwise': ({ replayed }) => (replayed ? [`${replayed.seq} ${replayed.diff}`] : []),

  'a question was closed that nobody had answered': ({ log, status }) => {
    const answered = ofType(log, 'question.answered').map(({ data }) => data.id);
    const asked = ofType(log, 'question.asked').map(({ data }) => data.id);
    return asked.filter((id) => id !== status?.question?.id && !answered.includes(id));
  },

  'a queued prompt is not shown as not run': ({ log }) => {
    const fates = ofType(log, 'turn.started', 'turn.resumed', 'prompt.dropped');
    const recoveries = ofType(log, 'session.recovered');
    const isAccountedFor = (prompt: number): boolean => {
      const [fate, second] = fates.filter(({ data }) => data.prompt === prompt);
      if (!fate || second) return false;
      return (fate.type === 'prompt.dropped') === recoveries.some(({ seq }) => prompt < seq && seq < fate.seq);
    };
    return ofType(log, 'prompt.received').flatMap(({ seq }) => (isAccountedFor(seq) ? [] : seq));
  },

  'the session still counts as running': ({ status, log }) => (status?.state === 'running' ? [log.length] : []),

  'the chain does not verify': ({ faults }) => faults.map(({ seq, message }) => `${seq} ${message}`),
};

export function brokenPromises(evidence: Evidence): string[] {
  return Object.entries(PROMISES).flatMap(([broken, find]) => find(evidence).map((where) => `${broken} (${where})`));
}

/** `ran` is the tool's own account, and `started` the log's. */
export function brokenByTools(ran: readonly string[], started: ReadonlySet<string>): string[] {
  return ran.flatMap((call, index) => {
    if (ran.indexOf(call) !== index) return `a tool ran twice (${call})`;
    return started.has(call) ? [] : `a tool ran with no record of its start (${call})`;
  });
}
