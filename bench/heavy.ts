// What one session's heavy work costs another.
import { once } from 'node:events';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../shared/installation.ts';
import type { SessionView } from '../shared/protocol/views.ts';
import { BYPASS } from '../tests/support/replies.ts';
import { type Call, textDelta } from './instant-model.ts';
import { Subject, using } from './subject.ts';
import { bareNode, median, type Row, timed } from './timing.ts';

/** Sets a job up, and returns the arguments that start it. */
type Job = (subject: Subject) => string[] | Promise<string[]>;

const SMALL_TURN = ['-p', 'hi', '--model', 'echo'];
const SECRET = 'swordfish';
const ENDLESS = 'an endless reply';

function calling({ model }: Subject, calls: Call[]): string[] {
  model.script.push(calls);
  return ['-p', 'go', ...BYPASS];
}

async function longSession(subject: Subject): Promise<string> {
  await subject.converse(3000, { say: (turn) => `Turn ${turn} has the word ${SECRET}. ${'More words. '.repeat(100)}` });
  return (await subject.world.json<[SessionView]>(['sessions']))[0].id;
}

const JOBS: Record<string, Job> = {
  'a deny rule with many stars'(subject) {
    subject.world.write('.claude/settings.json', JSON.stringify({ permissions: { deny: ['Read(*a*a*a*a*a*a*b)'] } }));
    subject.world.write('a'.repeat(200), 'x');
    return calling(subject, [{ name: 'Glob', input: { pattern: '*' } }]);
  },
  'a `replace_all` in 20 MB of equal lines'(subject) {
    const file_path = subject.world.write('table.csv', '1,2,3,4,5\n'.repeat(2_000_000));
    return calling(subject, [
      { name: 'Edit', input: { file_path, old_string: ',', new_string: ';', replace_all: true } },
    ]);
  },
  'a 90 MB MCP result'(subject) {
    const args = [join(PACKAGE_ROOT, 'tests/mcp/probe-server.mjs')];
    const mcpServers = { probe: { command: process.execPath, args, env: { PROBE_MORE: '1' } } };
    const flood = { name: 'mcp__probe__flood', input: { text: 'some text\n', times: 9_000_000 } };
    return [...calling(subject, [flood]), '--mcp-config', JSON.stringify({ mcpServers })];
  },
  '3,000 Reads in a reply'(subject) {
    const file_path = subject.world.write('small.txt', 'text\n');
    return calling(subject, Array(3000).fill({ name: 'Read', input: { file_path } }));
  },
  '3,000 refused calls in a reply': (subject) => [
    ...calling(subject, Array(3000).fill({ name: 'Skill', input: {} })),
    '--disallowedTools',
    'Skill',
  ],
  'a 1 MB skill'({ world }) {
    world.skill('large', 'Use `$1` and $ARGUMENTS here.\n'.repeat(33_000));
    return ['-p', '/large a b'];
  },
  'the first look at 10,000 skills'({ world }) {
    for (let number = 1; number <= 10_000; number++) world.skill(`s${number}`, `Body ${number}`);
    return ['-p', '/s1'];
  },
  [ENDLESS]({ model }) {
    const piece = textDelta('lorem ipsum '.repeat(5000));
    model.hold = async (response) => {
      const closed = once(response, 'close');
      while (!response.destroyed) if (!response.write(piece)) await Promise.race([once(response, 'drain'), closed]);
    };
    return ['-p', 'go'];
  },
  '`redact` in 3,000 turns': async (subject) => ['redact', await longSession(subject)],
  '`delete` of 3,000 turns': async (subject) => ['delete', await longSession(subject), '--yes'],
};

async function longestWait(subject: Subject, name: string, job: Job): Promise<Row> {
  const { world, program } = subject;
  const args = await job(subject);
  // From outside the project, so that the small turn has none of the job's files to read.
  const small = (): Promise<number> => timed(() => world.run(SMALL_TURN, { program, cwd: world.home }));
  await small();
  const floors: number[] = [];
  while (floors.length < 11) floors.push(await bareNode());
  let working = true;
  const work = world
    .run(args, { program, stdin: args[0] === 'redact' ? SECRET : '', code: name === ENDLESS ? 1 : 0 })
    .finally(() => {
      working = false;
    });
  let longest = 0;
  while (working) longest = Math.max(longest, await small());
  await work;
  const value = longest / median(floors);
  return { name: `Longest small turn, beside ${name}`, unit: 'x', value, target: 10 };
}

export async function heavyJobs(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [name, job] of Object.entries(JOBS))
    rows.push(
      await using(Subject.open(null, { ANNAL_CONTEXT_TOKENS: '1000000' }), (subject) =>
        longestWait(subject, name, job),
      ),
    );
  return rows;
}
