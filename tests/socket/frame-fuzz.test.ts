import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Caller } from '../../daemon/caller.ts';
import type { Handlers } from '../../daemon/server/socket/dispatch.ts';
import { dispatch, parseFrame } from '../../daemon/server/socket/dispatch.ts';
import { AnnalError } from '../../shared/errors.ts';
import { PARAMS } from '../../shared/protocol/methods.ts';
import { HELLO, ownClient, plainClient, serve } from './served.ts';

const SEED = 20_417;
const method = fc.constantFrom(...Object.keys(PARAMS), '__proto__', 'toString', '');
const key = fc.constantFrom('session', 'command', 'text', 'target', 'options', 'after', 'run', 'file', '__proto__');
const params = fc.oneof(fc.jsonValue(), fc.dictionary(key, fc.oneof(fc.string(), fc.jsonValue()), { maxKeys: 3 }));

const frame = fc.oneof(
  fc.constant(HELLO),
  fc.record({ type: fc.constant('stop'), if_idle: fc.boolean() }),
  fc.record({ type: fc.constant('request'), id: fc.integer(), method, params }),
);
const valid = frame.map((value) => JSON.stringify(value));
const spliced = fc
  .tuple(valid, fc.nat(80), fc.nat(5), fc.string({ unit: 'binary', maxLength: 4 }))
  .map(([text, at, removed, added]) => text.slice(0, at) + added + text.slice(at + removed));
const retyped = fc
  .tuple(frame, fc.constantFrom('type', 'id', 'method', 'protocol', 'cwd', 'env', 'if_idle'), fc.jsonValue())
  .map(([value, name, other]) => JSON.stringify({ ...value, [name]: other }));
const anyText = fc.oneof(valid, spliced, retyped, fc.json(), fc.string({ unit: 'binary' }));

test('a valid frame is read as it was written', () => {
  fc.assert(
    fc.property(valid, (text) => void expect(parseFrame(text)).toEqual(JSON.parse(text))),
    { seed: SEED, numRuns: 500 },
  );
});

test('any text is a frame of the protocol or nothing, and never an exception', () => {
  const property = fc.property(anyText, (text) => {
    const parsed = parseFrame(text);
    if (parsed?.type === 'request') expect(Number.isInteger(parsed.id) && typeof parsed.method).toBe('string');
    if (parsed?.type === 'hello')
      expect(Object.values(parsed.env).filter((value) => typeof value !== 'string')).toEqual([]);
    expect([undefined, 'hello', 'stop', 'request']).toContain(parsed?.type);
  });
  fc.assert(property, { seed: SEED, numRuns: 5000 });
});

test('a million open brackets are no frame', () => {
  expect(parseFrame('['.repeat(1_000_000))).toBeNull();
});

test('any parameters reach a method or are refused in one line', async () => {
  const handlers = new Proxy({} as Handlers, { get: () => async () => 'reached' });
  const property = fc.asyncProperty(method, params, async (name, given) => {
    const outcome = await dispatch(handlers, name, given, {} as Caller).catch((error: unknown) => error);
    if (outcome instanceof AnnalError)
      expect([outcome.code, outcome.message.includes('\n')]).toEqual(['refused', false]);
    else expect(outcome).toBe('reached');
  });
  await fc.assert(property, { seed: SEED, numRuns: 2000 });
});

test('no run of frames on one connection disturbs another', async () => {
  const path = await serve({ sessions: async () => [] });
  const bystander = await ownClient(path);
  const property = fc.asyncProperty(fc.array(anyText, { maxLength: 6 }), async (texts) => {
    const client = await plainClient(path);
    for (const text of [JSON.stringify(HELLO), ...texts, 'the end']) client.send(text);
    expect(await client.closed).toBe(1008);
    expect(await bystander.request('sessions', {})).toEqual([]);
  });
  await fc.assert(property, { seed: SEED, numRuns: 100 });
});
