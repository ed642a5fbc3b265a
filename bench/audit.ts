// The audit commands on large logs, and what they cost other sessions.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import type { SessionView, Verification } from '../shared/protocol/views.ts';
import { signer } from '../tests/support/flows.ts';
import { textDelta } from './instant-model.ts';
import { Subject, using } from './subject.ts';
import { multiples, type Row, timed } from './timing.ts';

/** Of a turn that runs two stacked skills. */
const EVENTS_PER_TURN = 16;
const TICK_MS = 10;
const SCREEN_LINES = 50;
const SEAL_TARGET = { sessions: 1000, times: 6 };

/** The longest silence in another session's steady stream while `work` runs. */
async function longestStall(subject: Subject, work: () => Promise<unknown>): Promise<number> {
  let working = true;
  subject.model.hold = async (response) => {
    for (; working; await sleep(TICK_MS)) response.write(textDelta('.'));
  };
  const client = subject.start(['-p', 'stream', '--output-format', 'stream-json', '--include-partial-messages']);
  client.child.stdin.end();
  while (!client.out.includes('text_delta')) await once(client.child.stdout, 'data');
  const times = [performance.now()];
  client.child.stdout.on('data', () => times.push(performance.now()));
  await work();
  working = false;
  await client.done;
  return Math.max(...times.slice(1).map((time, index) => time - (times[index] ?? time)));
}

export const largeLog = (events: number, target?: number): Promise<Row[]> =>
  using(Subject.open(null, { ANNAL_CONTEXT_TOKENS: '20000' }), async (subject) => {
    await subject.converse(Math.ceil(events / EVENTS_PER_TURN), { say: (turn) => `/apple /grape ${turn}` });
    const [{ id }] = await subject.world.json<[SessionView]>(['sessions']);
    const [{ count }] = await subject.world.json<[Verification]>(['verify', id]);
    if (count < events) throw new Error(`The session has only ${count} events.`);
    const size = `${events.toLocaleString('en')} events`;
    const [value = Number.NaN] = await multiples([() => timed(() => subject.run(['verify', id]))], 3);
    const exported = (): Promise<unknown> =>
      subject.world.run(['-c', `"$0" export ${id} > /dev/null`, subject.program], { program: 'sh' });
    return [
      { name: `verify of ${size}`, unit: 'x', value, target },
      {
        name: "Longest gap in another session's stream, during that",
        unit: 'ms',
        value: await longestStall(subject, () => subject.run(['verify', id])),
      },
      { name: 'The same, during its export', unit: 'ms', value: await longestStall(subject, exported) },
    ];
  });

/** One skill run in each of many sessions, over one connection, since a process for each would take minutes. */
async function openSessions(subject: Subject, from: number, to: number): Promise<void> {
  const { socket } = await subject.world.daemon();
  const link = new WebSocket(`ws+unix://${socket}:/`);
  await once(link, 'open');
  link.send(JSON.stringify({ type: 'hello', protocol: 1, cwd: subject.world.cwd, env: subject.world.env }));
  await new Promise<void>((resolve, reject) => {
    let id = from;
    link.on('message', (data) => {
      const frame = JSON.parse(String(data));
      if (frame.type === 'error' || frame.result?.exit) reject(new Error(String(data)));
      else if (frame.type === 'item') return;
      else if (id++ === to) resolve();
      else
        link.send(
          JSON.stringify({
            type: 'request',
            id,
            method: 'prompt',
            params: { command: `c${id}`, text: `/note order-${id}.` },
          }),
        );
    });
  });
  link.close();
}

export const manySessions = (count: number, target?: number): Promise<Row[]> =>
  using(Subject.open(), async (subject) => {
    subject.world.skill('note', 'Take a note of $ARGUMENTS');
    await subject.run(['daemon', 'start']);
    const rows: Row[] = [];
    for (const [from = 0, to = 0] of [
      [0, count / 10],
      [count / 10, count],
    ]) {
      await openSessions(subject, from, to);
      rows.push({
        name: `Daemon (RSS) after ${to.toLocaleString('en')} sessions`,
        unit: 'MB',
        value: await subject.daemonMegabytes(),
      });
    }
    const firstScreen = async (): Promise<number> => {
      const start = performance.now();
      const client = subject.start(['runs']);
      while (client.out.split('\n').length <= SCREEN_LINES) await once(client.child.stdout, 'data');
      const ms = performance.now() - start;
      await client.done;
      return ms;
    };
    const values = await multiples([firstScreen, () => timed(() => subject.run(['search', 'order-77.']))]);
    const oneShot =
      (...flags: string[]) =>
      () =>
        timed(() => subject.run(['-p', 'hi', ...flags]));
    const [kept = Number.NaN, unkept = Number.NaN] = await multiples([oneShot(), oneShot('--no-session-persistence')]);
    const { key } = signer(subject.world, 'auditor');
    let seals = 0;
    const [sealing = Number.NaN] = await multiples([
      () => timed(() => subject.run(['seal', `seal-${seals++}`, '--key', key])),
    ]);
    const over = `over ${count.toLocaleString('en')} sessions`;
    return [
      ...rows,
      ...['The first screen of runs', 'search'].map(
        (name, index): Row => ({ name: `${name} ${over}`, unit: 'x', value: values[index] ?? Number.NaN, target }),
      ),
      {
        name: `seal ${over}`,
        unit: 'x',
        value: sealing,
        target: count <= SEAL_TARGET.sessions ? SEAL_TARGET.times : undefined,
      },
      { name: `A warm one-shot ${over}`, unit: 'x', value: kept },
      { name: 'The same with --no-session-persistence', unit: 'x', value: unkept },
    ];
  });
