import { type Log, readEvents } from '../../store/event-store.ts';
import { decodeEvent } from '../../store/stored-event.ts';

export type Redactions = {
  scrubbed: Set<number>;
  /** Whether the decision at `seq` was made from text that has been scrubbed since. */
  obscures(seq: number): boolean;
};

export async function redactionsOf(log: Log, session: string): Promise<Redactions> {
  const scrubbed = new Set<number>();
  const spans: { from: number; to: number }[] = [];
  for await (const page of readEvents(log, session, 0, ['content.redacted'])) {
    for (const event of page.map(decodeEvent)) {
      if (event.type !== 'content.redacted') continue;
      const seqs = event.data.events.map(({ seq }) => seq);
      for (const seq of seqs) scrubbed.add(seq);
      spans.push({ from: seqs.reduce((a, b) => Math.min(a, b), event.seq), to: event.seq });
    }
  }
  return { scrubbed, obscures: (seq) => spans.some(({ from, to }) => from <= seq && seq < to) };
}
