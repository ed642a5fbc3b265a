import { type Connection, ConnectionLost } from '../../client/connection/connection.ts';
import type { EventType, LoggedEvent } from '../../shared/events/index.ts';
import type { Question } from '../../shared/events/question.ts';
import type { Item } from '../../shared/protocol/methods.ts';
import type { World } from '../support/world.ts';
import { answerTo, HABITS, type Habit } from './habits.ts';
import type { Round, Trigger } from './plan.ts';
import { brokenByTools, brokenPromises, type Evidence, ofType } from './promises.ts';
import { lockHolder, Releaser } from './releaser.ts';
import { situationsOf } from './situations.ts';
import { brokenBySteps } from './step-promises.ts';
import { callsRun, marksLeft, reapSurvivors } from './traces.ts';
import { Victim } from './victim.ts';
import { type Line, Witness } from './witness.ts';

/** A session lives through several crashes, so that later requests carry the marks of earlier ones. */
const ROUNDS_A_SESSION = 3;
const STALL_MS = 45_000;

export type Count = (table: 'killed' | 'interrupted' | 'checked', row: string, by?: number) => void;

/**
 * Kills in one home. Each daemon first answers for the death of the last, and is then put to work and killed in turn.
 * If it dies before its checks are done, the next one answers for both.
 */
export class Series {
  readonly #world: World;
  readonly #databaseUrl: string;
  readonly #count: Count;
  readonly #witnesses = new Map<Habit, Witness>();
  readonly #unchecked = new Set<Witness>();
  /** They vie for one lock, and their runs go on from one round among steps to the next. */
  readonly #releasers = [new Releaser(), new Releaser()];
  readonly #startedCalls = new Set<string>();

  constructor(world: World, databaseUrl: string, count: Count) {
    this.#world = world;
    this.#databaseUrl = databaseUrl;
    this.#count = count;
  }

  async play({ trigger, habits }: Round): Promise<void> {
    const armed = trigger.kind === 'point' ? `${trigger.point}:${trigger.pass}` : '';
    await this.#withDaemon(armed, async (victim) => {
      const timer = trigger.kind === 'start' ? setTimeout(() => victim.kill(), trigger.delayMs) : undefined;
      await this.#check(victim)
        .then(() => {
          const clients = habits.length > 0 ? this.#work(victim, habits, trigger) : this.#release(victim, trigger);
          return Promise.all(clients.map((client) => client.catch(unlessLost)));
        })
        .catch(unlessLost)
        .finally(() => clearTimeout(timer));
      const ending = await victim.ended;
      if (ending !== 'SIGKILL') throw new Error(`the daemon ended by itself, with ${ending}`);
      this.#count('killed', habits.length > 0 ? nameOf(trigger, victim) : `among steps, ${nameOf(trigger, victim)}`);
    });
  }

  /** Checks the last kill, and that each run with steps can still be taken to its end. */
  finish(): Promise<void> {
    return this.#withDaemon('', async (victim) => {
      await this.#check(victim);
      await Promise.all(this.#release(victim, null));
      await this.#check(victim);
    });
  }

  async #withDaemon(armed: string, use: (victim: Victim) => Promise<void>): Promise<void> {
    const victim = new Victim(this.#world, this.#databaseUrl, armed);
    let timer: NodeJS.Timeout | undefined;
    const stalled = new Promise<never>((_, reject) => {
      timer = setTimeout(reject, STALL_MS, new Error('the daemon stalled'));
    });
    try {
      await Promise.race([use(victim), stalled]);
    } finally {
      clearTimeout(timer);
      victim.kill();
      await victim.ended;
    }
  }

  #work(victim: Victim, habits: readonly Habit[], trigger: Trigger): Promise<void>[] {
    let [frames, started] = [0, 0];
    const onFrame = (habit: Habit, item: Item): void => {
      const isStart = habit === 'together' && item.kind === 'event' && item.event.type === 'tool.started';
      if (trigger.kind === 'reads' && isStart && ++started === trigger.started)
        setTimeout(() => victim.kill(), trigger.delayMs);
      if (trigger.kind === 'work' && ++frames === trigger.frames) setTimeout(() => victim.kill(), trigger.delayMs);
      // There was too little to recover for this point to be reached.
      if (trigger.kind === 'point' && trigger.point === 'during-recovery') victim.kill();
    };
    return habits.map(async (habit) => {
      const witness = this.#witnessFor(habit);
      const line = { connection: await victim.connect(), onFrame: (item: Item) => onFrame(habit, item) };
      for (;;) await HABITS[habit](witness, line);
    });
  }

  /** With no trigger, they stop once their runs are done. */
  #release(victim: Victim, trigger: Trigger | null): Promise<void>[] {
    let times = 0;
    const toldOf = (type: EventType): void => {
      if (trigger?.kind === 'steps' && type === trigger.after && ++times === trigger.times)
        setTimeout(() => victim.kill(), trigger.delayMs);
    };
    return this.#releasers.map(async (releaser) => {
      this.#unchecked.add(releaser);
      const line: Line = {
        connection: await victim.connect(),
        onFrame: (item) => item.kind === 'event' && toldOf(item.event.type),
        onApproved: () => toldOf('approval.given'),
      };
      while (await releaser.advance(line, trigger !== null));
    });
  }

  #witnessFor(habit: Habit): Witness {
    const known = this.#witnesses.get(habit);
    const witness = known && known.rounds < ROUNDS_A_SESSION ? known : new Witness();
    witness.rounds++;
    this.#witnesses.set(habit, witness);
    this.#unchecked.add(witness);
    return witness;
  }

  async #check(victim: Victim): Promise<void> {
    const connection = await victim.connect();
    const broken = (await reapSurvivors(this.#world)).map((pid) => `a tool's process was left behind (${pid})`);
    const stored = new Set((await connection.request('sessions', {})).map(({ id }) => id));
    const ran = callsRun(this.#world);
    const situations = new Set<string>();
    const open = new Map<Witness, Question>();
    const withSteps: Evidence[] = [];
    for (const witness of this.#unchecked) {
      const evidence = stored.has(witness.session)
        ? await gather(connection, witness)
        : { witness, log: [], status: null, faults: [], replayed: null };
      broken.push(...brokenPromises(evidence));
      if (witness instanceof Releaser) withSteps.push(evidence);
      this.#noteCalls(evidence.log);
      for (const situation of situationsOf(evidence, witness, ran)) situations.add(situation);
      if (evidence.status?.question) open.set(witness, evidence.status.question);
      witness.checkedUpTo = evidence.log.length;
      witness.unacknowledged = 0;
    }
    broken.push(...brokenByTools(ran, this.#startedCalls));
    if (withSteps.length > 0)
      broken.push(...brokenBySteps(withSteps, marksLeft(this.#world), await lockHolder(connection)));
    broken.push(...this.#world.model.refusals.map((reason) => `the model refused a request (${reason})`));
    if (broken.length > 0) throw new Error(broken.join('\n'));
    for (const situation of situations) this.#count('interrupted', situation);
    this.#count('checked', 'logs read, verified and replayed', this.#unchecked.size);

    const turns = [...this.#unchecked]
      .filter((witness) => !(witness instanceof Releaser))
      .map((witness) => this.#nextTurn(connection, witness, open.get(witness)));
    // All must have ended, so that none is left with a frame still to be read.
    await Promise.allSettled(turns);
    await Promise.all(turns);
    this.#unchecked.clear();
  }

  #noteCalls(events: readonly LoggedEvent[]): void {
    for (const { data } of ofType(events, 'tool.started')) this.#startedCalls.add(data.call);
  }

  async #nextTurn(connection: Connection, witness: Witness, question?: Question): Promise<void> {
    // This session may never be read again, and a yes can run a tool.
    const onFrame = (item: Item): void => this.#noteCalls(item.kind === 'event' ? [item.event] : []);
    const line = { connection, onFrame };
    let end = await witness.say(line, question ? answerTo(question) : 'go on');
    // A flow that was cut short has its questions still to ask.
    while (end.result.question) end = await witness.say(line, answerTo(end.result.question));
    if (end.reply !== 'Done.') throw new Error(`the next turn did not reach the model: ${end.reply}`);
    this.#count('checked', 'next turns accepted by the model');
  }
}

async function gather(connection: Connection, witness: Witness): Promise<Evidence> {
  const { session } = witness;
  const log: LoggedEvent[] = [];
  const [status, verifications, { difference: replayed }] = await Promise.all([
    connection.request('status', { session }),
    connection.request('verify', { session }),
    connection.request('replay', { session }),
    connection.request('log', { session }, (item) => void (item.kind === 'event' && log.push(item.event))),
  ]);
  return { witness, log, status, replayed, faults: verifications.flatMap(({ faults }) => faults) };
}

function unlessLost(error: unknown): void {
  if (!(error instanceof ConnectionLost)) throw error;
}

function nameOf(trigger: Trigger, { struck }: Victim): string {
  if (trigger.kind === 'point' && !struck) return `at ${trigger.point}`;
  if (trigger.kind === 'steps') return `soon after ${trigger.after}`;
  if (trigger.kind === 'reads') return 'at a random time among calls that run together';
  return trigger.kind === 'start' ? 'at a random time after launch' : 'at a random time under load';
}
