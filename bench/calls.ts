// How long one call takes, as a whole process.
import { Subject } from './subject.ts';
import { type Measure, multiples, type Row, timed } from './timing.ts';

type Case = { name: string; target?: number; measure(subject: Subject): Measure };

// Far more than any model has, so that the whole history is sent and nothing is compacted.
const WIDE = { ANNAL_CONTEXT_TOKENS: '100000000' };

async function compare(peer: string | null, prepare: (subject: Subject) => unknown, cases: Case[]): Promise<Row[]> {
  const subjects = [await Subject.open(null, WIDE), ...(peer ? [await Subject.open(peer)] : [])];
  try {
    for (const subject of subjects) await prepare(subject);
    const rows: Row[] = [];
    for (const { name, target, measure } of cases) {
      const [value = Number.NaN, theirs] = await multiples(subjects.map(measure));
      rows.push({ name, unit: 'x', value, target, peer: theirs });
    }
    return rows;
  } finally {
    for (const subject of subjects) await subject.close();
  }
}

const warm =
  (...args: string[]) =>
  (subject: Subject): Measure =>
  () =>
    timed(() => subject.run(args));

const cold =
  (...args: string[]) =>
  (subject: Subject): Measure =>
  async () => {
    if (!subject.isPeer) await subject.run(['daemon', 'stop']);
    return timed(() => subject.run(args));
  };

export const oneShot = (peer: string | null): Promise<Row[]> =>
  compare(peer, () => {}, [
    { name: 'Warm one-shot', target: 2.6, measure: warm('-p', 'hi') },
    { name: "Cold, with the daemon's start", target: 8, measure: cold('-p', 'hi') },
  ]);

export function skills(peer: string | null, count: number, target?: number): Promise<Row[]> {
  const install = (subject: Subject): void => {
    subject.lean = [];
    for (let number = 1; number <= count; number++) subject.world.skill(`s${number}`, `Body ${number} $ARGUMENTS`);
  };
  return compare(peer, install, [
    { name: `${count.toLocaleString('en')} skills installed`, target, measure: warm('-p', `/s${count} 1`) },
  ]);
}

/** `cold` is how much longer than a cold call of a new session it may take. */
export async function resume(
  peer: string | null,
  turns: number,
  targets: { warm: number; cold?: number },
): Promise<Row[]> {
  const name = `Next turn after ${turns.toLocaleString('en')} turns`;
  const rows = await compare(peer, (subject) => subject.converse(turns), [
    { name, target: targets.warm, measure: warm('-c', '-p', 'hi') },
    { name: `${name}, and a daemon restart`, measure: cold('-c', '-p', 'hi') },
    { name: 'A cold call in a new session, beside that', measure: cold('-p', 'hi') },
  ]);
  const [, restarted, fresh] = rows;
  if (restarted && fresh && targets.cold) restarted.target = fresh.value + targets.cold;
  return rows;
}

export function toolStep(peer: string | null, steps: number, target?: number): Promise<Row[]> {
  const measure = (subject: Subject): Measure => {
    const files = Array.from({ length: steps }, (_, number) =>
      subject.world.write(`f${number}.txt`, `file ${number}\n`),
    );
    return async () => {
      const { requests, script } = subject.model;
      const first = requests.length;
      script.push(...files.map((file_path) => [{ name: 'Read', input: { file_path } }]));
      await subject.run(['-p', 'go', '--max-turns', String(steps + 1)]);
      return ((requests[first + steps]?.at ?? Number.NaN) - (requests[first]?.at ?? 0)) / steps;
    };
  };
  return compare(peer, () => {}, [{ name: `One tool step, of ${steps}`, target, measure }]);
}

/** The time of a flow with that many more `run` steps than another, less the other's, for each of them. */
export function runStep(more: number, target: number): Promise<Row[]> {
  const install = (subject: Subject): Promise<unknown> => {
    for (const [name, length] of Object.entries({ short: 1, long: 1 + more })) {
      const steps = Array.from({ length }, (_, number) => ({ name: `s${number}`, run: 'true' }));
      subject.world.skill(name, '', `metadata:\n  annal.flow: |\n    ${JSON.stringify({ steps })}`);
    }
    return subject.run(['trust']);
  };
  const measure = (subject: Subject): Measure => {
    const [short, long] = [warm('-p', '/short')(subject), warm('-p', '/long')(subject)];
    return async () => ((await long()) - (await short())) / more;
  };
  return compare(null, install, [{ name: `One more run step in a flow, of ${more}`, target, measure }]);
}
