// Memory, and how memory and disk grow.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../shared/installation.ts';
import { until } from '../tests/support/program.ts';
import { megabytes, Subject, using } from './subject.ts';
import type { Row } from './timing.ts';

/** The memory of all processes while every call waits for its reply. All must then finish. */
async function heldAtOnce(subject: Subject, calls: number): Promise<number> {
  await subject.run(['-p', 'hi']);
  const { model } = subject;
  const waiting: (() => void)[] = [];
  model.hold = () => new Promise<void>((release) => waiting.push(release));
  const clients = Array.from({ length: calls }, () => subject.start(['-p', 'hi']));
  for (const { child } of clients) child.stdin.end();
  await until('every call to reach the model', () => waiting.length >= calls);
  const pids = [...clients.map(({ child }) => child.pid), ...(subject.isPeer ? [] : [await subject.world.daemonPid()])];
  const total = pids.reduce((sum: number, pid) => sum + megabytes(pid, 'Pss'), 0);
  model.hold = null;
  for (const release of waiting) release();
  const failed = (await Promise.all(clients.map(({ done }) => done))).filter(
    ({ code, out }) => code !== 0 || out !== 'ok\n',
  );
  if (failed.length > 0) throw new Error(`${failed.length} of ${calls} calls failed: ${failed[0]?.err}`);
  return total;
}

export async function atOnce(peer: string | null, calls: number, target?: number): Promise<Row[]> {
  const value = await using(Subject.open(), (subject) => heldAtOnce(subject, calls));
  const theirs = peer ? await using(Subject.open(peer), (subject) => heldAtOnce(subject, calls)) : undefined;
  return [{ name: `${calls} calls at once, all processes (PSS)`, unit: 'MB', value, target, peer: theirs }];
}

export const idle = (): Promise<Row[]> =>
  using(Subject.open(), async (subject) => {
    for (let call = 0; call < 10; call++) await subject.run(['-p', 'hi']);
    return [
      { name: 'Idle daemon (RSS)', unit: 'MB', value: await subject.daemonMegabytes(), target: 80 },
      {
        name: 'A bare first request',
        unit: 'kB',
        value: (subject.model.requests[0]?.bytes ?? Number.NaN) / 1000,
        target: 16,
      },
    ];
  });

/** With a 200,000-token window, so that compaction bounds the conversation as it does in use. */
export const longSession = (): Promise<Row[]> =>
  using(Subject.open(null, { ANNAL_CONTEXT_TOKENS: '200000' }), async (subject) => {
    const rows: Row[] = [];
    await subject.converse(10_000, {
      async after(turn) {
        if (![1000, 5000, 10_000].includes(turn)) return;
        const when = `at turn ${turn.toLocaleString('en')}`;
        rows.push({ name: `Daemon (RSS) ${when}`, unit: 'MB', value: await subject.daemonMegabytes() });
        rows.push({ name: `Database ${when}`, unit: 'MB', value: subject.databaseMegabytes() });
      },
    });
    return rows.toSorted((a, b) => a.name.slice(0, 3).localeCompare(b.name.slice(0, 3)));
  });

/** Each message is 20 kB of the manual's words, in an order of its own, so that it compresses no better than prose. */
export const longMessages = (): Promise<Row[]> =>
  using(Subject.open(null, { ANNAL_CONTEXT_TOKENS: '200000' }), async (subject) => {
    const pages = readdirSync(join(PACKAGE_ROOT, 'docs')).filter((name) => name.endsWith('.md'));
    const words = pages.flatMap(
      (name) => readFileSync(join(PACKAGE_ROOT, 'docs', name), 'utf8').match(/[a-z]+/g) ?? [],
    );
    let bytes = 0;
    const say = (): string => {
      const text = Array.from({ length: 4000 }, () => words[Math.floor(Math.random() * words.length)]).join(' ');
      bytes += text.length;
      return text;
    };
    await subject.converse(500, { say });
    await subject.run(['daemon', 'stop']);
    const value = (subject.databaseMegabytes() * 1e6) / bytes;
    return [{ name: 'Database after 500 messages of 20 kB', unit: 'times the text', value, target: 4 }];
  });
