import { expect, test } from 'vitest';
import type { SessionFilter } from '../../../daemon/store/event-store.ts';
import type { Fact } from '../../../shared/events/index.ts';
import { NO_USAGE } from '../../../shared/usage.ts';
import * as fact from '../facts.ts';
import type { NewPlace } from '../place.ts';
import { timeAt, Writer } from '../writer.ts';

const { created, prompt, RUN, runEnded, runStarted } = fact;
const runId = (index: number): string => String(index).padStart(16, '0');

export function projectionContract(newPlace: NewPlace): void {
  const open = async () => (await newPlace()).open();

  test('a session runs while a turn is active or a prompt queued, and else waits while a question is open', async () => {
    const store = await open();
    const writer = await Writer.begin(store);
    const steps: [Fact[], string][] = [
      [[prompt('one')], 'running'],
      [[fact.turnStarted(2), prompt('two'), fact.turnEnded(2)], 'running'],
      [[fact.dropped(4)], 'idle'],
      [[prompt('three'), fact.turnStarted(7), fact.asked()], 'running'],
      [[fact.turnPaused(7)], 'waiting'],
      [[fact.closed()], 'idle'],
    ];
    for (const [facts, state] of steps) {
      await writer.append(...facts);
      expect(await store.sessions()).toMatchObject([{ state }]);
    }
  });

  test('a subagent is not listed, asks nothing itself, and belongs to its owner and the forks of that', async () => {
    const store = await open();
    const ids = async (filter: SessionFilter) => (await store.sessions(filter)).map(({ id }) => id).sort();
    const [root, stranger] = [await Writer.begin(store), await Writer.begin(store)];
    const child = await Writer.begin(store, fact.createdBy(root.id), prompt('task'), fact.asked(), runStarted());
    await root.append(fact.agentStarted(child.id), fact.agentStarted(stranger.id), fact.asked());
    await stranger.append(fact.agentStarted(child.id));
    const fork = await root.fork(3);
    expect(await ids({ listed: true })).toEqual([root.id, stranger.id, fork.id].sort());
    expect(await ids({ questionPrefix: fact.QUESTION })).toEqual([root.id]);
    expect(await ids({ state: 'running' })).toEqual([child.id]);
    expect(await ids({ naming: child.id })).toEqual([root.id, fork.id].sort());
    for (const { id } of [root, fork]) expect(await ids({ namedBy: id })).toEqual([child.id]);
    expect(await ids({ namedBy: stranger.id })).toEqual([]);
    expect(await store.runs({ session: root.id, subagents: [child.id] })).toMatchObject([{ session: child.id }]);
  });

  test('a row has the latest directory, head and question, and the start of the first prompt', async () => {
    const store = await open();
    const writer = await Writer.begin(store, created('/a', 'work'), prompt(` first\n\n${'😀'.repeat(200)}`));
    writer.seconds = 5;
    await writer.append(prompt('second'), fact.moved('/b'), fact.asked());
    expect(await store.sessions()).toEqual([
      {
        id: writer.id,
        name: 'work',
        cwd: '/b',
        state: 'running',
        title: `first ${'😀'.repeat(74)}`,
        updated: timeAt(5),
        lastSeq: 5,
        head: writer.events[4]?.hash,
        question: fact.QUESTION,
        askedSeq: 5,
        parent: null,
        owner: null,
        ephemeral: false,
        imported: false,
      },
    ]);
  });

  test('sessions are filtered by exact values and literal prefixes', async () => {
    const store = await open();
    const { id } = await Writer.begin(store, created('/a', 'work'), fact.asked());
    await Writer.begin(store, created('/a/b', 'Work'));
    const filters = [{ id }, { idPrefix: id.slice(0, 9) }, { name: 'work' }, { cwd: '/a' }, { questionPrefix: 'cccc' }];
    for (const filter of [...filters, { state: 'waiting' as const }]) {
      expect(await store.sessions(filter)).toMatchObject([{ id }]);
    }
    expect(await store.sessions({ idPrefix: '%' })).toEqual([]);
  });

  test('the empty question prefix finds each session with an open question, and where that was asked', async () => {
    const store = await open();
    const asker = await Writer.begin(
      store,
      fact.asked(),
      fact.closed(),
      fact.approvalAsked(null),
      fact.notice('later'),
    );
    await Writer.begin(store);
    for (const end of [fact.answered(), fact.closed()]) await Writer.begin(store, fact.asked(), end);
    await (await Writer.lease(store)).import(created(), fact.asked());
    expect(await store.sessions({ questionPrefix: '' })).toMatchObject([{ id: asker.id, askedSeq: 4 }]);
  });

  test('a question has expired from its very millisecond, and only while it is open and not imported', async () => {
    const store = await open();
    const expiring = fact.approvalAsked(timeAt(10));
    const { id } = await Writer.begin(store, expiring);
    for (const later of [fact.answered(), fact.closed(), fact.asked(), fact.approvalAsked(null)])
      await Writer.begin(store, expiring, later);
    await (await Writer.lease(store)).import(created(), expiring);
    expect(await store.sessions({ expiredBy: timeAt(9.999) })).toEqual([]);
    for (const seconds of [10, 1e9])
      expect(await store.sessions({ expiredBy: timeAt(seconds) })).toMatchObject([{ id }]);
  });

  test("a directory's most recent session is exact within one millisecond, and a redaction does not change it", async () => {
    const store = await open();
    const writers = [await Writer.begin(store), await Writer.begin(store), await Writer.begin(store)];
    for (const writer of [...writers, ...writers.toReversed()]) {
      await writer.append(prompt('again'));
      expect(await store.sessions({ cwd: '/project', limit: 1 })).toMatchObject([{ id: writer.id }]);
    }
    await writers[2]?.scrub('again');
    expect(await store.sessions({ cwd: '/project', limit: 1 })).toMatchObject([{ id: writers[0]?.id }]);
  });

  test('a run gathers its state, tokens and end across appends', async () => {
    const store = await open();
    const writer = await Writer.begin(store, runStarted());
    const usage = { ...NO_USAGE, output_tokens: 7 };
    await writer.append(fact.stateSaved({ step: 1 }), fact.reply('', { runs: [RUN], usage }));
    await writer.append(runEnded());
    const view = { id: RUN, state: { step: 1 }, usage, phase: 'done', ended: timeAt(0) };
    expect(await store.runs({})).toMatchObject([{ session: writer.id, seq: 2, blob: fact.SKILL_BLOB, view }]);
  });

  test('runs come newest first, and are filtered by skill, time and id', async () => {
    const store = await open();
    const writer = await Writer.begin(
      store,
      runStarted({ run: runId(1) }),
      runStarted({ run: runId(2), skill: 'other' }),
    );
    writer.seconds = 10;
    await writer.append(runStarted());
    const found = async (filter = {}) => (await store.runs(filter)).map(({ view }) => view.id);
    expect(await found()).toEqual([RUN, runId(2), runId(1)]);
    expect(await found({ skill: 'other' })).toEqual([runId(2)]);
    expect(await found({ since: '2026-01-01T02:00:10+02:00' })).toEqual([RUN]);
    expect(await found({ idPrefix: 'aa' })).toEqual([RUN]);
    expect(await found({ ids: [runId(1), RUN] })).toEqual([RUN, runId(1)]);
    expect(await found({ ids: [] })).toEqual([]);
  });

  test('a run is open until it ends, and again once it is resumed', async () => {
    const store = await open();
    const writer = await Writer.begin(store, runStarted({ run: runId(1) }), runStarted());
    const other = await Writer.begin(store, runStarted({ run: runId(2) }));
    const found = async (session?: string) =>
      (await store.runs({ session, open: true })).map(({ view }) => view.id).sort();
    await writer.append(runEnded(RUN, 'failed'));
    expect(await found()).toEqual([runId(1), runId(2)]);
    await writer.append(runEnded(runId(1)), fact.runResumed());
    expect([await found(writer.id), await found(other.id)]).toEqual([[RUN], [runId(2)]]);
  });

  test('an inherited run is listed once and names its origin, even when that is gone', async () => {
    const store = await open();
    const parent = await Writer.begin(store, runStarted());
    const child = await parent.fork();
    await child.fork();
    const view = { session_id: parent.id };
    expect(await store.runs({})).toMatchObject([{ session: parent.id, view }]);
    expect(await store.runs({ session: child.id })).toMatchObject([{ session: child.id, view }]);
    await parent.delete();
    expect(await store.runs({})).toMatchObject([{ view }]);
  });

  test('the median counts only the executing time of done runs, and each of them once', async () => {
    const store = await open();
    const writer = await Writer.begin(store);
    expect(await store.medianSeconds('report')).toBeNull();
    for (const [index, seconds] of [2, 50, 4, 8, 900].entries()) {
      await writer.append(runStarted({ run: runId(index), phase: 'collecting' }));
      writer.seconds += 1000;
      await writer.append(fact.executing(runId(index)));
      writer.seconds += seconds;
      await writer.append(runEnded(runId(index), seconds === 900 ? 'failed' : 'done'));
    }
    await writer.fork(4);
    expect(await store.medianSeconds('report')).toBe(6);
  });
}
