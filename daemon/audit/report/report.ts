import { buffer } from 'node:stream/consumers';
import { type Description, describer } from '../../../shared/descriptions.ts';
import type { Event } from '../../../shared/events/index.ts';
import type { Verification } from '../../../shared/protocol/views.ts';
import { decodeText } from '../../../shared/text.ts';
import { cost, count, grouped, tokensIn } from '../../../shared/wording.ts';
import type { Caller } from '../../caller.ts';
import type { EventStore, SessionRow } from '../../store/event-store.ts';
import type { StoredEvent } from '../../store/stored-event.ts';
import { tryDecode } from '../../store/stored-event.ts';
import { Progress } from '../sending.ts';
import { StoredLogCheck } from '../verify/stored-log.ts';
import { Overview, type RunRecord } from './overview.ts';

export type Moment = { event: Pick<Event, 'seq' | 'time'>; description: Description; redacted: boolean };

export type SkillText = { run: RunRecord; text: string };

/** All that a document for people shows. The long parts are read as they are written out. */
export type Report = {
  title: string;
  /** One line on whether the chain verified. */
  verdict: string;
  verification: Verification;
  facts: [label: string, value: string][];
  totals: [label: string, value: string][];
  runs: RunRecord[];
  /** Each version of a skill once, with the first run of it. */
  skills(): AsyncGenerator<SkillText>;
  timeline(): AsyncGenerator<Moment[]>;
};

/** A document is read in other time zones, so it stays in UTC. */
export const utc = (time: string): string => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

const DAMAGED: Description = {
  kind: 'fault',
  title: 'Unreadable',
  detail: 'this event is damaged, or from a newer Annal',
};

function verdictOf({ ok, count: events, faults, redacted }: Verification): string {
  if (!ok) return `The chain does not verify: ${count(faults.length, 'fault')}`;
  return `Chain verified at export: ${count(events, 'event')}${redacted.length > 0 ? `, ${grouped(redacted.length)} redacted` : ''}`;
}

function factsOf(session: SessionRow, overview: Overview): Report['facts'] {
  const facts: Report['facts'] = [
    ['Session', session.id],
    ['Forked from', session.parent ?? ''],
    ['Directory', session.cwd],
    ['People', [...overview.people].join(', ')],
    ['Models', [...overview.models].join(', ')],
    ['Period', `${utc(overview.began)} to ${utc(overview.ended)}`],
  ];
  return facts.filter(([, value]) => value !== '');
}

function totalsOf({ turns, runs, toolCalls, spend }: Overview): Report['totals'] {
  return [
    ['Turns', grouped(turns)],
    ['Runs', grouped(runs.size)],
    ['Tool calls', grouped(toolCalls)],
    ['Tokens in', grouped(tokensIn(spend.usage))],
    ['Tokens out', grouped(spend.usage.output_tokens)],
    ['Cost', cost(spend.cost_usd)],
  ];
}

async function* skillTexts(store: EventStore, runs: RunRecord[]): AsyncGenerator<SkillText> {
  const shown = new Set<string>();
  for (const run of runs) {
    if (shown.has(run.blob)) continue;
    shown.add(run.blob);
    const held = await store.hasBlob(run.blob);
    yield { run, text: held ? decodeText(await buffer(store.readBlob(run.blob))) : '(missing from the log)' };
  }
}

async function* moments(pages: AsyncIterable<StoredEvent[]>, redacted: Set<number>): AsyncGenerator<Moment[]> {
  const describe = describer();
  for await (const page of pages) {
    yield page.flatMap((stored) => {
      const event = tryDecode(stored);
      const description = event ? describe(event) : DAMAGED;
      if (description.kind === 'bookkeeping') return [];
      return [{ event: stored, description, redacted: redacted.has(stored.seq) }];
    });
  }
}

/** Reads the log three times: to verify it, to sum it up, and for the timeline. */
export async function reportOn(store: EventStore, session: SessionRow, caller: Caller): Promise<Report> {
  const progress = new Progress(caller, 3 * session.lastSeq);
  const check = await new StoredLogCheck(store, progress, caller.env).check(session.id, session.lastSeq);
  const verification = check.finish();
  // A running session grows meanwhile, and the document must end at the head that it prints.
  async function* verifiedPages(): AsyncGenerator<StoredEvent[]> {
    for await (const page of progress.read(store, session.id)) yield page.filter(({ seq }) => seq <= check.lastSeq);
  }
  const overview = new Overview();
  for await (const page of verifiedPages()) {
    for (const stored of page) {
      const event = tryDecode(stored);
      if (event) overview.add(event, stored.origin);
    }
  }
  const runs = [...overview.runs.values()];
  return {
    title: session.name ?? (session.title || session.id),
    verdict: verdictOf(verification),
    verification,
    facts: factsOf(session, overview),
    totals: totalsOf(overview),
    runs,
    skills: () => skillTexts(store, runs),
    timeline: () => moments(verifiedPages(), new Set(verification.redacted)),
  };
}

/** The hash is that of the file that ran, which the text on record may no longer have. */
export const alterationOf = ({ view, blob }: RunRecord): string =>
  blob === view.skill_sha256 ? '' : ', before text in it was masked or redacted';
