import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { forge, replacing } from './forge.ts';
import { Machine } from './machine.ts';

test('an untouched log verifies, and its head is the hash of its last event', async () => {
  const machine = await Machine.surveyed();
  const events = await machine.events();
  expect(await machine.verify()).toEqual({
    session_id: machine.session,
    ok: true,
    count: events.length,
    head: events.at(-1)?.hash,
    faults: [],
    redacted: [],
  });
});

describe('names the event', () => {
  const changes = {
    'whose payload was changed': "SET payload = payload || ' '",
    'whose time was changed': "SET time = '2001-01-01T00:00:00.000Z'",
    'whose actor was changed': "SET actor = 'tool'",
    'whose type was changed': "SET type = 'notice.given'",
    'whose hash was changed': 'SET hash = digest',
    'whose salt has swallowed the start of its payload': "SET salt = salt || '7b', payload = substr(payload, 2)",
  };
  test.each(Object.entries(changes))('%s, and no other', async (_name, change) => {
    const machine = await Machine.surveyed();
    const seq = await machine.seqOf('run.confirmed');
    machine.tamper(`UPDATE events ${change} WHERE seq = ${seq}`);
    expect((await machine.verify()).faults.map((fault) => fault.seq)).toEqual([seq]);
  });

  const moves = {
    'that was removed': 'DELETE FROM events WHERE seq = 7',
    'that was removed with the gap closed': `DELETE FROM events WHERE seq = 7;
      UPDATE events SET seq = -seq WHERE seq > 7; UPDATE events SET seq = -seq - 1 WHERE seq < 0`,
    'that changed places with the next': `UPDATE events SET seq = -seq WHERE seq IN (7, 8);
      UPDATE events SET seq = 15 + seq WHERE seq < 0`,
    'that was inserted': `UPDATE events SET seq = -seq WHERE seq >= 7; UPDATE events SET seq = 1 - seq WHERE seq < 0;
      INSERT INTO events (session, seq, origin, type, version, time, actor, command, salt, digest, hash, payload)
      SELECT session, 7, origin, type, version, time, actor, command, salt, digest, hash, payload FROM events WHERE seq = 2`,
    'at which the log was cut off': 'DELETE FROM events WHERE seq >= 7',
  };
  test.each(Object.entries(moves))('%s', async (_name, statements) => {
    const machine = await Machine.surveyed();
    machine.tamper(statements);
    expect((await machine.verify()).faults[0]?.seq).toBe(7);
  });

  test.each([
    ['was changed', "UPDATE blob_pieces SET bytes = x'00'"],
    ['is missing', 'DELETE FROM blobs'],
  ])('whose blob %s', async (cause, statement) => {
    const machine = await Machine.surveyed();
    machine.tamper(statement);
    const seq = await machine.seqOf('skill.loaded');
    expect((await machine.verify()).faults).toEqual([{ seq, message: expect.stringContaining(cause) }]);
  });

  test('whose request no longer gives the body that was sent, even in a chain hashed anew', async () => {
    const machine = await Machine.surveyed();
    const file = machine.write('forged', forge(await machine.export(), replacing('model.requested', 'short', 'long')));
    const seq = await machine.seqOf('model.requested');
    expect((await machine.verify({ file })).faults).toEqual([{ seq, message: expect.stringContaining('request') }]);
  });
});

test('a session is checked whether only its events or only its listing remain', async () => {
  const machine = await Machine.surveyed();
  const copy = randomUUID();
  machine.tamper(`UPDATE events SET session = '${copy}'`);
  const { result } = await machine.call('verify', {});
  expect(result.map(({ session_id, faults }) => [session_id, faults[0]?.message])).toEqual([
    [machine.session, 'every event is missing'],
    [copy, expect.stringContaining('copied')],
  ]);
});

describe('with a head', () => {
  test('a chain that has grown since passes, and other sessions are not blamed', async () => {
    const machine = await Machine.surveyed();
    const head = (await machine.verify()).head ?? '';
    await machine.say('more');
    await machine.say('elsewhere', { target: { resume: undefined } });
    expect((await machine.call('verify', { head })).result.map(({ ok }) => ok)).toEqual([true, true]);
  });

  test('a rewritten chain fails, though it passes without', async () => {
    const machine = await Machine.surveyed();
    const head = (await machine.verify()).head ?? '';
    const file = machine.write('forged', forge(await machine.export(), replacing('turn.ended', 'ANSWER', 'LIE')));
    expect((await machine.verify({ file })).ok).toBe(true);
    expect((await machine.verify({ file, head })).faults).toEqual([
      { seq: null, message: expect.stringContaining(head) },
    ]);
  });

  test('a later redaction fails unless it is allowed, and an earlier one passes', async () => {
    const machine = await Machine.surveyed();
    const { session } = machine;
    const head = (await machine.verify()).head ?? '';
    await machine.call('redact', { session, text: 'THE-ANSWER' });
    const after = await machine.verify();
    expect((await machine.verify({ session, head })).faults.map(({ seq }) => seq)).toEqual(after.redacted);
    expect(await machine.verify({ session, head, allow_redacted: true })).toEqual(after);
    expect(await machine.verify({ session, head: after.head ?? '' })).toEqual(after);
  });
});

test('a voucher covers only the payload that it was written for', async () => {
  const machine = await Machine.surveyed();
  await machine.call('redact', { session: machine.session, text: 'THE-ANSWER' });
  const { redacted } = await machine.verify();
  machine.tamper(
    "UPDATE events SET payload = replace(payload, '[redacted]', 'ANOTHER') WHERE typeof(payload) = 'text'",
  );
  expect((await machine.verify()).faults.map(({ seq }) => seq)).toEqual(redacted);
});

test('a changed copy of a skill is not passed off as the one that ran', async () => {
  const machine = await Machine.surveyed();
  const [run] = (await machine.call('runs', {})).result;
  machine.tamper("UPDATE blob_pieces SET bytes = CAST('other' AS BLOB)");
  await expect(machine.call('run.source', { run: run?.id ?? '' })).rejects.toThrow('annal verify');
});
