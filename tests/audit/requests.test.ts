import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RequestScrubber } from '../../daemon/audit/redact/scrub-request.ts';
import { RequestCheck } from '../../daemon/audit/verify/request-check.ts';
import { sha256 } from '../../daemon/files/hash.ts';
import { joinBody } from '../../daemon/models/written-body.ts';
import type { StoredRequest } from '../../shared/events/model.ts';
import { Machine } from './machine.ts';

type Sent = { stored: StoredRequest; envelope: string; messages: string[] };

const words = fc.constantFrom('a', 'b', '数', 'SECRET');
const step = fc.record({
  back: fc.nat(12),
  drop: fc.nat(3),
  system: fc.option(words, { freq: 2 }),
  added: fc.array(words, { maxLength: 3 }),
});

/** Requests that extend any earlier one, keep any part of it, and may change its envelope. The nth has `seq` n. */
const forests = fc.array(step, { maxLength: 30, size: 'max' }).map((steps) => {
  const sent: Sent[] = [];
  for (const { back, drop, system, added } of steps) {
    const parent = sent[sent.length - 1 - back];
    const keep = Math.max(0, (parent?.messages.length ?? 0) - drop);
    const changed = system === null && parent ? null : `{"system":"${system}","messages":[`;
    const own = added.map((content) => JSON.stringify({ role: 'user', content }));
    const [envelope, messages] = [
      changed ?? parent?.envelope ?? '',
      [...(parent?.messages.slice(0, keep) ?? []), ...own],
    ];
    const link = { extends: parent ? sent.length - back : null, keep, envelope: changed, messages: own };
    sent.push({ stored: { api: 'chat', ...link, sha256: sha256(joinBody(envelope, messages)) }, envelope, messages });
  }
  return sent;
});

/** The `seq` of each request that the check finds fault with, once it has seen all that it needs. */
function faultsIn(requests: StoredRequest[]): number[] {
  const first = new RequestCheck(new Set());
  for (const [index, request] of requests.entries()) first.add(index + 1, request);
  const second = new RequestCheck(first.missed);
  const faults = requests.flatMap((request, index) => (second.add(index + 1, request) ? [index + 1] : []));
  expect(second.missed.size).toBe(0);
  return faults;
}

test('hashing bit by bit agrees with hashing each whole body, and finds one wrong hash', () => {
  const property = fc.property(forests, fc.nat(40), (sent, wrong) => {
    const requests = sent.map(({ stored }, index) => (index === wrong ? { ...stored, sha256: sha256('') } : stored));
    expect(faultsIn(requests)).toEqual(wrong < sent.length ? [wrong + 1] : []);
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});

test('redaction erases the hash of just those requests whose body held the text', () => {
  const property = fc.property(forests, (sent) => {
    const scrubber = new RequestScrubber((text) => text.replaceAll('SECRET', 'x'));
    const scrubbed = sent.map(({ stored }, index) => scrubber.scrub(index + 1, stored));
    const held = sent.map(({ envelope, messages }) => joinBody(envelope, messages).includes('SECRET'));
    expect(scrubbed.map((request) => request.sha256 === null)).toEqual(held);
    expect(faultsIn(scrubbed)).toEqual([]);
  });
  fc.assert(property, { seed: 6, numRuns: 200 });
});

test.each(['messages', 'chat', 'responses'] as const)(
  'every request over %s comes back as it was sent',
  async (api) => {
    const machine = await Machine.start(api);
    await machine.runSurvey();
    machine.model.script({ status: 529, headers: { 'retry-after': '0' } });
    for (const prompt of [`${'🙂'.repeat(150_000)} "é" \\`, '/compact', 'again']) await machine.say(prompt);
    const { session, model } = machine;
    for (const [index, { raw }] of model.requests.entries()) {
      const { items, text } = await machine.call('request', { session, number: index + 1 });
      expect(text === raw, `request ${index + 1}`).toBe(true);
      expect(items.every((item) => item.kind === 'text' && item.text.isWellFormed())).toBe(true);
    }
    expect((await machine.call('request', { session })).text).toBe(model.requests.at(-1)?.raw);
    await expect(machine.call('request', { session, number: 99 })).rejects.toThrow(
      `Its last is ${model.requests.length}`,
    );
  },
);

test('a request that was tampered with is not passed off as the one sent', async () => {
  const machine = await Machine.start();
  await machine.say('pay 100');
  machine.tamper("UPDATE events SET payload = replace(payload, 'pay 100', 'pay 900')");
  await expect(machine.call('request', { session: machine.session })).rejects.toThrow('annal verify');
});
