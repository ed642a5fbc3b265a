import { type Event, isInput } from '../../../shared/events/index.ts';
import type { ReplayReport } from '../../../shared/protocol/views.ts';
import type { Caller } from '../../caller.ts';
import { RULES_VERSION } from '../../core/rules.ts';
import { type Log, readEvents, type SessionRow } from '../../store/event-store.ts';
import { originOf } from '../../store/lookup.ts';
import { decodeEvent, type StoredEvent } from '../../store/stored-event.ts';
import type { Host } from '../host.ts';
import { Progress, sendText } from '../sending.ts';
import { SignatureCheck } from '../signatures.ts';
import { eventsInTree, subagentsAt } from '../tree.ts';
import { CurrentSkills } from './current-skills.ts';
import { type Batch, type Difference, Recheck } from './recheck.ts';
import { transcriber } from './transcript.ts';

type Redactions = {
  scrubbed: Set<number>;
  /** Whether the decision at `seq` was made from text that has been scrubbed since. */
  obscures(seq: number): boolean;
};

async function redactionsOf(log: Log, session: string): Promise<Redactions> {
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

/** The batches that each page completes. */
async function* batchesOf(pages: AsyncIterable<StoredEvent[]>): AsyncGenerator<Batch[]> {
  let open: Batch | undefined;
  for await (const page of pages) {
    const complete: Batch[] = [];
    for (const event of page.map(decodeEvent)) {
      if (open && !isInput(event)) {
        open.decisions.push(event);
        continue;
      }
      if (open) complete.push({ ...open, cut: event.type === 'session.forked' });
      open = { input: event, decisions: [], cut: false };
    }
    yield complete;
  }
  if (open) yield [open];
}

class Replay {
  readonly report: ReplayReport = { turns: 0, not_rechecked: 0, difference: null };
  readonly #redactions: Redactions;
  readonly #skills: CurrentSkills | null;
  readonly #signatures: SignatureCheck;
  readonly #asRecorded: Recheck;
  readonly #withSkills: Recheck;
  readonly #transcribe: (event: Event) => string;
  #excusedTurn = -1;

  constructor(origin: string, redactions: Redactions, skills: CurrentSkills | null, signatures: SignatureCheck) {
    this.#signatures = signatures;
    this.#redactions = redactions;
    this.#skills = skills;
    this.#asRecorded = new Recheck(origin);
    this.#withSkills = new Recheck(origin);
    this.#transcribe = transcriber(redactions.scrubbed);
  }

  /** Returns the batch's part of the conversation. */
  async next(batch: Batch): Promise<string> {
    const { input, decisions } = batch;
    const rules = this.#asRecorded.rulesFor(input);
    this.report.turns += decisions.filter(({ type }) => type === 'turn.started').length;
    const text = [input, ...decisions].map(this.#transcribe).join('');
    const [byRules, bySkills] = [this.#asRecorded.next(batch), await this.#recheckWithSkills(batch)];
    for (const event of [input, ...decisions]) {
      const problem = await this.#signatures.problemOf(event, (seq) => this.#redactions.scrubbed.has(seq));
      if (problem) this.report.difference = { seq: event.seq, diff: `Event ${event.seq}: ${problem}.\n` };
    }
    if (this.report.difference) return text;
    if (rules > RULES_VERSION)
      return text + this.#excuse(`it was decided by version ${rules} of the rules. Upgrade Annal to recheck it`);
    // Rechecking without today's skills as well tells a difference that an edit makes from one that a redaction does.
    if (byRules && this.#redactions.obscures((decisions.at(-1) ?? input).seq)) {
      return text + this.#excuse('it was decided from text that has been redacted');
    }
    this.report.difference = this.#skills ? bySkills : byRules;
    return text;
  }

  async #recheckWithSkills(batch: Batch): Promise<Difference | null> {
    const { input } = batch;
    if (!this.#skills) return null;
    let missing: Difference | null = null;
    // The file on disk would differ from a scrubbed skill by the very text that was scrubbed.
    if (input.type === 'skill.loaded' && this.#redactions.scrubbed.has(input.seq)) this.#skills.forget(input);
    else if (input.type === 'skill.loaded') missing = await this.#skills.load(input);
    const difference = this.#withSkills.next(this.#skills.apply(batch));
    return missing ?? difference;
  }

  #excuse(reason: string): string {
    if (this.#excusedTurn === this.report.turns) return '';
    this.#excusedTurn = this.report.turns;
    this.report.not_rechecked++;
    return `This turn is not rechecked: ${reason}.\n`;
  }
}

async function replayOne(
  { store, home }: Pick<Host, 'store' | 'home'>,
  session: SessionRow,
  currentSkills: boolean,
  caller: Caller,
  pages: AsyncIterable<StoredEvent[]>,
): Promise<ReplayReport> {
  const origin = await originOf(store, session);
  const skills = currentSkills ? new CurrentSkills(home, session, caller) : null;
  const run = new Replay(origin, await redactionsOf(store, session.id), skills, new SignatureCheck(caller.env));
  for await (const batches of batchesOf(pages)) {
    let text = '';
    for (const batch of batches) if (!run.report.difference) text += await run.next(batch);
    await sendText(caller, text);
    if (run.report.difference) break;
  }
  const [first, second] = [skills?.redeclared, run.report.difference].filter((found) => found != null);
  return { ...run.report, difference: first ? { seq: first.seq, diff: first.diff + (second?.diff ?? '') } : null };
}

/** Sends the conversation, and then each subagent's, up to the first difference. It calls no model, runs no tool or hook, and writes nothing. */
export async function replay(
  host: Pick<Host, 'store' | 'home'>,
  session: SessionRow,
  currentSkills: boolean,
  caller: Caller,
): Promise<ReplayReport> {
  const { store } = host;
  const progress = new Progress(caller, await eventsInTree(store, session));
  const tree = new Map([[session.id, session]]);
  async function* pagesOf(id: string): AsyncGenerator<StoredEvent[]> {
    for await (const page of progress.read(store, id)) {
      // An imported subagent is never resumed, so it looks for skills where its root does.
      for (const row of (await subagentsAt(store, page)).values())
        tree.set(row.id, row.imported ? { ...row, cwd: session.cwd, imported: session.imported } : row);
      yield page;
    }
  }
  const report: ReplayReport = { turns: 0, not_rechecked: 0, difference: null };
  for (const row of tree.values()) {
    const subagent = row.id === session.id ? null : row.id;
    if (subagent) await sendText(caller, `\nSubagent ${subagent}\n`);
    const { turns, not_rechecked, difference } = await replayOne(host, row, currentSkills, caller, pagesOf(row.id));
    report.turns += turns;
    report.not_rechecked += not_rechecked;
    if (difference) return { ...report, difference: { ...difference, ...(subagent && { subagent }) } };
  }
  return report;
}
