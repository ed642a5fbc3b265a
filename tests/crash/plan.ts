import fc from 'fast-check';
import { FAULT_POINTS, type FaultPoint } from '../../daemon/server/fault-points.ts';
import type { EventType } from '../../shared/events/index.ts';
import type { Habit } from './habits.ts';

export type Trigger =
  | { kind: 'point'; point: FaultPoint; pass: number }
  /** Counting frames first spreads the kills in the same way on a fast machine and a slow one. */
  | { kind: 'work'; frames: number; delayMs: number }
  /** After this many of the calls of `together` have started. Its server is slow to start, so other triggers come sooner. */
  | { kind: 'reads'; started: number; delayMs: number }
  /** After the clients of a flow with steps have been told of that event this many times. */
  | { kind: 'steps'; after: EventType; times: number; delayMs: number }
  | { kind: 'start'; delayMs: number };

/** One daemon's life: what its clients do, and what ends it. With no habits, they run the flow with steps. */
export type Round = { trigger: Trigger; habits: Habit[] };

/** The checks of the last kill pass these points too. Most of each range lies beyond them, in the clients' work. */
const PASSES: Record<FaultPoint, { min: number; max: number }> = {
  'before-commit': { min: 1, max: 50 },
  'after-commit': { min: 1, max: 50 },
  'after-accept': { min: 5, max: 14 },
  'before-request': { min: 5, max: 14 },
  'after-scratch': { min: 1, max: 6 },
  'after-reply': { min: 5, max: 14 },
  'before-tool': { min: 1, max: 3 },
  'after-tool': { min: 1, max: 3 },
  'during-recovery': { min: 1, max: 2 },
};

const atPoint = fc
  .constantFrom(...FAULT_POINTS)
  .chain((point) => fc.integer(PASSES[point]).map((pass): Trigger => ({ kind: 'point', point, pass })));
const inWork = fc.record({
  kind: fc.constant('work' as const),
  frames: fc.integer({ min: 1, max: 40 }),
  delayMs: fc.nat(30),
});
const amongReads = fc.record({
  kind: fc.constant('reads' as const),
  started: fc.integer({ min: 1, max: 7 }),
  delayMs: fc.nat(40),
});
const atStart = fc.record({ kind: fc.constant('start' as const), delayMs: fc.nat(200) });

const round: fc.Arbitrary<Round> = fc.record({
  trigger: fc.oneof(
    { arbitrary: atPoint, weight: 15 },
    { arbitrary: inWork, weight: 9 },
    { arbitrary: amongReads, weight: 6 },
    { arbitrary: atStart, weight: 1 },
  ),
  // With a stream and a tool in each round, every point is reached.
  habits: fc
    .tuple(
      fc.constantFrom<Habit>('stream', 'queue'),
      fc.shuffledSubarray<Habit>(['plain', 'longTool', 'together', 'permission', 'flow', 'ask'], {
        minLength: 2,
        maxLength: 2,
      }),
    )
    .map(([streaming, others]): Habit[] => ['tool', streaming, ...others]),
});

const stepTrigger: fc.Arbitrary<Trigger> = fc.oneof(
  fc.record({
    kind: fc.constant('point' as const),
    point: fc.constantFrom<FaultPoint>('before-commit', 'after-commit'),
    pass: fc.integer({ min: 5, max: 70 }),
  }),
  fc.record({
    kind: fc.constant('point' as const),
    point: fc.constantFrom<FaultPoint>('before-tool', 'after-tool'),
    pass: fc.integer({ min: 1, max: 10 }),
  }),
  fc.record({
    kind: fc.constant('steps' as const),
    after: fc.constantFrom<EventType>('lock.taken', 'step.started', 'run.resumed', 'tool.started'),
    times: fc.integer({ min: 1, max: 6 }),
    delayMs: fc.nat(30),
  }),
  fc.record({
    kind: fc.constant('steps' as const),
    after: fc.constantFrom<EventType>('question.asked', 'approval.given'),
    times: fc.integer({ min: 1, max: 2 }),
    delayMs: fc.nat(5),
  }),
);

/** Every third round is among steps. */
export function planRounds(seed: number, kills: number): Round[] {
  const sampling = { seed, numRuns: kills, unbiased: true };
  const amongSteps = fc.sample(stepTrigger, sampling).map((trigger): Round => ({ trigger, habits: [] }));
  const others = fc.sample(round, sampling).map(({ trigger, habits }) => ({
    trigger,
    habits: trigger.kind === 'reads' && !habits.includes('together') ? habits.with(-1, 'together') : habits,
  }));
  return others
    .flatMap((other, index) => (index % 2 === 0 ? other : [other, ...amongSteps.slice(index, index + 1)]))
    .slice(0, kills);
}
