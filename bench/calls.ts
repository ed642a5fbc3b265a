// How long one call takes, as a whole process.
import { addFlow } from '../tests/support/flows.ts';
import { git } from '../tests/support/repository.ts';
import { Subject, using } from './subject.ts';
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

/** Each plugin has five skills, three commands, two agents, a `bin` and a hook that the call does not meet. */
function installPlugins({ world }: Subject, count: number): void {
  const claude = `${world.home}/.claude`;
  const installs = Array.from({ length: count }, (_, number) => {
    const installPath = `${claude}/plugins/cache/shop/kit${number}/1.0.0`;
    const write = (path: string, text: string): string => world.write(`${installPath}/${path}`, text);
    const note = (name: string): string =>
      `---\nname: ${name}\ndescription: Does the job ${name} of kit ${number}.\n---\nBody\n`;
    for (const name of 'abcde') write(`skills/${name}/SKILL.md`, note(name));
    for (const name of 'fgh') write(`commands/${name}.md`, note(name));
    for (const name of 'ij') write(`agents/${name}.md`, note(name));
    write('bin/tool', '');
    write('.claude-plugin/plugin.json', JSON.stringify({ name: `kit${number}` }));
    const guard = { matcher: 'Bash', hooks: [{ type: 'command', command: '${CLAUDE_PLUGIN_ROOT}/bin/tool' }] };
    write('hooks/hooks.json', JSON.stringify({ hooks: { PreToolUse: [guard] } }));
    return [`kit${number}@shop`, [{ scope: 'user', installPath }]] as const;
  });
  const enabledPlugins = Object.fromEntries(installs.map(([id]) => [id, true]));
  world.write(`${claude}/settings.json`, JSON.stringify({ enabledPlugins }));
  world.write(
    `${claude}/plugins/installed_plugins.json`,
    JSON.stringify({ version: 2, plugins: Object.fromEntries(installs) }),
  );
}

export function plugins(count: number, target: number): Promise<Row[]> {
  return using(Subject.open(), (bare) =>
    using(Subject.open(), async (subject) => {
      installPlugins(subject, count);
      await subject.run(['-p', `/kit${count - 1}:a`]);
      const [value = Number.NaN, without = Number.NaN] = await multiples([subject, bare].map(warm('-p', 'hi')), 41);
      return [
        { name: `Warm one-shot, with ${count} plugins installed`, unit: 'x', value, target },
        { name: 'With none, beside that', unit: 'x', value: without },
      ];
    }),
  );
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
      addFlow(subject.world, { steps }, { name });
    }
    return subject.run(['trust']);
  };
  const measure = (subject: Subject): Measure => {
    const [short, long] = [warm('-p', '/short')(subject), warm('-p', '/long')(subject)];
    return async () => ((await long()) - (await short())) / more;
  };
  return compare(null, install, [{ name: `One more run step in a flow, of ${more}`, target, measure }]);
}

/** What the sandbox adds to each of that many commands. With `hosts`, each has a bridge to the proxy too. */
export function sandboxed(commands: number, target: number): Promise<Row[]> {
  const measure =
    (allowedDomains: string[]) =>
    (subject: Subject): Measure => {
      const settings = JSON.stringify({ sandbox: { network: { allowedDomains } } });
      const turn = (flag: string): Promise<number> => {
        subject.model.script.push(Array(commands).fill({ name: 'Bash', input: { command: 'true' } }));
        return timed(() => subject.run(['-p', 'go', '--settings', settings, flag]));
      };
      return async () => ((await turn('--sandbox')) - (await turn('--no-sandbox'))) / commands;
    };
  return compare(null, ({ world }) => git(world, 'init'), [
    { name: `The sandbox, on each of ${commands} commands`, target, measure: measure([]) },
    { name: 'The same, with hosts allowed', target, measure: measure(['example.test']) },
  ]);
}
