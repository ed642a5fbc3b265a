// A session's spans and undos, from its log, and which of them a command is about.
import { refusal } from '../../shared/errors.ts';
import type { Data } from '../../shared/events/index.ts';
import { type EventStore, readEvents } from '../store/event-store.ts';
import { tryDecode } from '../store/stored-event.ts';

/** From the event `seq` to the event `end`. Where a tree is null, `problem` says why. */
export type Span = {
  seq: number;
  end: number;
  time: string;
  turn: number;
  root: string;
  runs: string[];
  before: string | null;
  after: string | null;
  problem?: string | undefined;
  isUndone: boolean;
};

export type History = {
  /** Those that have ended, oldest first. */
  spans: Span[];
  /** Those that have not been taken back, oldest first. */
  undos: Data<'files.restored'>[];
  /** Every checkpoint that the log names. */
  trees: Set<string>;
  /** The sessions that took them: itself, and those that it is a fork of. */
  owners: Set<string>;
  wasImported: boolean;
};

const TYPES = ['checkpoint.taken', 'files.restored', 'session.imported', 'turn.started', 'turn.ended'];

/** An export can say anything, so nothing counts that came before an import. */
export async function historyOf(store: EventStore, session: string): Promise<History> {
  const history: History = { spans: [], undos: [], trees: new Set(), owners: new Set([session]), wasImported: false };
  // A typed command has a turn of its own, within one that waits.
  const turns: number[] = [];
  let open: Span | null = null;
  for await (const page of readEvents(store, session, 0, TYPES)) {
    for (const stored of page) {
      const event = tryDecode(stored);
      history.owners.add(stored.origin);
      if (event?.type === 'turn.started') turns.push(event.seq);
      if (event?.type === 'turn.ended') turns.pop();
      if (event?.type === 'session.imported') {
        Object.assign(history, { spans: [], undos: [], wasImported: true });
        open = null;
      }
      if (event?.type === 'checkpoint.taken') {
        const { moment, root, tree, runs, problem } = event.data;
        const { seq, time } = event;
        if (tree) history.trees.add(tree);
        if (open) history.spans.push(Object.assign(open, { end: seq, after: tree, problem }));
        const span = { seq, end: seq, time, turn: turns.at(-1) ?? 0, root, runs, before: tree, after: null };
        open = moment === 'before' && tree ? { ...span, isUndone: false } : null;
        if (moment === 'before' && !tree) history.spans.push({ ...span, problem, isUndone: false });
      }
      if (event?.type === 'files.restored') {
        const { how, spans, before, after } = event.data;
        history.trees.add(before).add(after);
        for (const span of history.spans) if (spans.includes(span.seq)) span.isUndone = how === 'undo';
        if (how === 'undo') history.undos.push(event.data);
        else history.undos.pop();
      }
    }
  }
  return history;
}

/** The spans of each turn, the latest turn first. */
export function byTurn(spans: readonly Span[]): Span[][] {
  const turns = new Set(spans.map(({ turn }) => turn).reverse());
  return [...turns].map((turn) => spans.filter((span) => span.turn === turn));
}

/** A span cannot be cut, so `to` must lie before all of its calls' results, or after them all. */
export async function spansAfter(store: EventStore, session: string, spans: Span[], to: number): Promise<Span[]> {
  const later = spans.filter(({ seq }) => seq > to);
  const cut = spans.find(({ seq, end }) => seq <= to && to < end);
  if (!cut) return later;
  const results: number[] = [];
  for await (const page of readEvents(store, session, cut.seq, ['tool.finished', 'agent.reported'])) {
    results.push(...page.map(({ seq }) => seq).filter((seq) => seq < cut.end));
    if (page.some(({ seq }) => seq > cut.end)) break;
  }
  if (results.every((seq) => seq > to)) return [cut, ...later];
  if (results.every((seq) => seq <= to)) return later;
  throw refusal(
    `no checkpoint was taken at event ${to}, in the middle of a turn. The nearest are --to ${cut.seq} and --to ${cut.end}.`,
  );
}
