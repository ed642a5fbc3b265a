import { buffer } from 'node:stream/consumers';
import { type Description, describer } from '../../../shared/descriptions.ts';
import { Overview, type RunRecord, type SkillText } from '../../../shared/overview.ts';
import type { Moment, Place } from '../../../shared/page/timeline.ts';
import type { Verification } from '../../../shared/protocol/views.ts';
import { decodeText } from '../../../shared/text.ts';
import { cost, count, grouped, tokensIn, utc } from '../../../shared/wording.ts';
import type { Caller } from '../../caller.ts';
import type { EventStore, SessionRow } from '../../store/event-store.ts';
import { type StoredEvent, tryDecode } from '../../store/stored-event.ts';
import { Progress } from '../sending.ts';
import { eventsInTree, subagentsAt } from '../tree.ts';
import { StoredLogCheck } from '../verify/stored-log.ts';

/** Events that follow each other in one log. */
type Stretch = Place & { events: StoredEvent[] };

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

const DAMAGED: Description = {
  kind: 'fault',
  title: 'Unreadable',
  detail: 'this event is damaged, or from a newer Annal',
};

function verdictOf({ ok, count: events, faults, redacted, subagents = [] }: Verification): string {
  if (!ok) return `The chain does not verify: ${count(faults.length, 'fault')}`;
  const scrubbed = subagents.reduce((sum, one) => sum + one.redacted.length, redacted.length);
  const below = subagents.length > 0 ? ` and ${count(subagents.length, 'subagent')}` : '';
  return `Chain verified at export: ${count(events, 'event')}${below}${scrubbed > 0 ? `, ${grouped(scrubbed)} redacted` : ''}`;
}

function factsOf(session: SessionRow, overview: Overview): Report['facts'] {
  const facts: Report['facts'] = [
    ['Session', session.id],
    ['Forked from', session.parent ?? ''],
    ['Subagent of', session.owner ?? ''],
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

async function* moments(stretches: AsyncIterable<Stretch>, verification: Verification): AsyncGenerator<Moment[]> {
  const readerOf = ({ redacted }: Verification) => ({ describe: describer(), redacted: new Set(redacted) });
  const own = readerOf(verification);
  const readers = new Map(verification.subagents?.map((one) => [one.session_id, readerOf(one)]));
  for await (const { events, ...place } of stretches) {
    const { describe, redacted } = readers.get(place.subagent ?? '') ?? own;
    yield events.flatMap((stored) => {
      const event = tryDecode(stored);
      const description = event ? describe(event) : DAMAGED;
      if (description.kind === 'bookkeeping') return [];
      return [{ ...place, event: stored, description, redacted: redacted.has(stored.seq) }];
    });
  }
}

/**
 * A session's events, with each subagent's after the event that began it. A running session grows meanwhile, and the
 * document must end at the head that it prints: `ends` has the last verified `seq` of each log that is still to come.
 */
async function* stretchesOf(
  { store, progress, ends }: { store: EventStore; progress: Progress; ends: Map<string, number> },
  session: string,
  depth: number,
): AsyncGenerator<Stretch> {
  const end = ends.get(session) ?? 0;
  ends.delete(session);
  const place = { subagent: depth > 0 ? session : null, depth };
  for await (const page of progress.read(store, session)) {
    const events = page.filter(({ seq }) => seq <= end);
    for (const [at, { id }] of await subagentsAt(store, events)) {
      yield { ...place, events: events.splice(0, events.findIndex(({ seq }) => seq === at) + 1) };
      yield* stretchesOf({ store, progress, ends }, id, depth + 1);
    }
    yield { ...place, events };
  }
}

/** Reads the log three times: to verify it, to sum it up, and for the timeline. */
export async function reportOn(store: EventStore, session: SessionRow, caller: Caller): Promise<Report> {
  const progress = new Progress(caller, 3 * (await eventsInTree(store, session)));
  const tree = await new StoredLogCheck(store, progress, caller.env).check(session.id);
  const verification = tree.finish();
  const ends = tree.chains.map((chain) => [chain.session, chain.lastSeq] as const);
  const stretches = (): AsyncGenerator<Stretch> => stretchesOf({ store, progress, ends: new Map(ends) }, session.id, 0);
  const overview = new Overview();
  for await (const { events, subagent } of stretches()) {
    for (const stored of events) {
      const event = tryDecode(stored);
      if (event) overview.add(event, stored.origin, subagent);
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
    timeline: () => moments(stretches(), verification),
  };
}
