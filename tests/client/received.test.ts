import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Received } from '../../client/connection/received.ts';
import type { Item } from '../../shared/protocol/methods.ts';

const event = (seq: number): Item => ({
  kind: 'event',
  event: { seq, type: 'turn.started', actor: 'daemon', time: '', hash: '', data: { prompt: 1 } },
});

test('an event that comes again after a reconnect is left out', () => {
  const received = new Received();
  expect([4, 5, 5, 4, 6].map(event).flatMap((item) => received.newIn(item) ?? [])).toEqual([4, 5, 6].map(event));
  expect(received.seq).toBe(6);
});

test('however deltas overlap or split a character, the reply comes out once and well formed', () => {
  const steps = fc.array(fc.record({ back: fc.nat(5), length: fc.integer({ min: 1, max: 6 }) }));
  const property = fc.property(fc.string({ unit: fc.constantFrom('a', '数', '🙂') }), steps, (reply, cuts) => {
    const received = new Received();
    const pieces: string[] = [];
    let sent = 0;
    for (const { back, length } of [...cuts, { back: 0, length: reply.length }]) {
      const offset = Math.max(0, sent - back);
      const text = reply.slice(offset, offset + length);
      sent = Math.max(sent, offset + text.length);
      const item = received.newIn({ kind: 'delta', request: 7, offset, text });
      if (item?.kind === 'delta') pieces.push(item.text);
    }
    expect(pieces.join('')).toBe(reply);
    expect(pieces.every((piece) => piece.isWellFormed())).toBe(true);
  });
  fc.assert(property, { seed: 1 });
});
