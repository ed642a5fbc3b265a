import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../../client/connection/client.ts';
import { serve } from '../socket/served.ts';
import { until } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';

const PADDING = 'x'.repeat(100_000);
const event = (seq) => ({ kind: 'event', event: { seq, type: 'notice.given', data: { text: PADDING } } });

async function clientOf(handlers, { cwd = '/', env = {} } = {}) {
  const client = new Client({ cwd, env: { ...env, ANNAL_HOME: '/nowhere', ANNAL_SOCKET: await serve(handlers) } });
  onTestFinished(() => client.close());
  return client;
}

test('requests run in the directory and with the variables that the client was given', async () => {
  const handlers = { sessions: async (_, { cwd, env }) => [cwd, env.MARK, env.PATH] };
  const client = await clientOf(handlers, { cwd: '/elsewhere', env: { MARK: 'given' } });
  expect(await client.request('sessions', {})).toEqual(['/elsewhere', 'given', null]);
});

test('a stream that is dropped for falling behind is resumed, with no item twice', async () => {
  const resumedAfter = [];
  const client = await clientOf({
    async log({ after }, caller) {
      if (after === undefined) for (let seq = 1; !caller.signal.aborted; seq++) void caller.send(event(seq));
      else for (const seq of [after, after + 1]) await caller.send(event(seq));
      resumedAfter.push(after);
      return null;
    },
  });
  const seqs = [];
  await client.request('log', { session: 'a' }, (item) => seqs.push(item.event.seq));
  expect(resumedAfter).toEqual([undefined, seqs.length - 1]);
  expect(seqs).toEqual(seqs.map((_, i) => i + 1));
});

test('a document that is cut short is not begun again', async () => {
  const client = await clientOf({
    async export(_, caller) {
      while (!caller.signal.aborted) void caller.send({ kind: 'text', text: PADDING });
      return null;
    },
  });
  await expect(client.request('export', { session: 'a', format: 'md' })).rejects.toMatchObject({ dropped: true });
});

test('closing ends the open requests, and no later one connects again', async () => {
  const client = await clientOf({ log: (_, caller) => caller.send(event(1)).then(() => new Promise(() => {})) });
  await expect(client.request('log', { session: 'a' }, () => client.close())).rejects.toThrow('was lost');
  await expect(client.request('sessions', {})).rejects.toThrow('has been closed');
});

// These sources are of another build than the program that the world runs.
test('an observer replaces no daemon of another build, leaves a stopped one stopped, and joins the next', async () => {
  const world = await testWorld();
  await world.say('first');
  const pid = await world.daemonPid();
  const [prompts, outages] = [[], []];
  const observer = new Client({ cwd: world.cwd, env: world.env }).observer((cause) =>
    outages.push(cause?.message ?? null),
  );
  onTestFinished(() => observer.close());
  const take = ({ event }) => event?.type === 'prompt.received' && prompts.push(event.data.text);
  observer.request('log', { session: world.session, follow: true }, take).catch(() => {});
  await until('the past', () => prompts.length);
  expect(await world.daemonPid()).toBe(pid);

  await world.run(['daemon', 'stop']);
  await until('the outage', () => outages.at(-1)?.includes('is not running'));
  await world.say('second');
  await until('the next prompt', () => prompts.length > 1);
  expect([prompts, outages.at(-1)]).toEqual([['first', 'second'], null]);
});
