import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MASK, maskerFor, withoutDatabasePassword } from '../../daemon/files/mask.ts';

const KEY = 'sk.a+b-0123456789';

test.each(['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'OPENAI_API_KEY', 'OPENROUTER_API_KEY'])(
  '%s is masked',
  (name) => {
    const masker = maskerFor({ [name]: `${KEY}\n` });
    expect(masker.json({ [KEY]: [`a${KEY}b`, 1, null] })).toEqual({ [MASK]: [`a${MASK}b`, 1, null] });
    expect(masker.bytes(Buffer.from(`\xff${KEY}`, 'latin1')).toString('latin1')).toBe(`\xff${MASK}`);
  },
);

test('short keys and other variables are left alone', () => {
  const env = { OPENAI_API_KEY: 'fifteen-letters', ANTHROPIC_MODEL: 'a-model-with-a-long-name' };
  expect(maskerFor(env).text(JSON.stringify(env))).toBe(JSON.stringify(env));
});

test("the database's password is masked in both spellings, and a short one only in its URL", () => {
  const long = maskerFor({ ANNAL_DATABASE_URL: 'postgres://me:p%40ssw%C3%B6rd-1@db/log' });
  expect(long.bytes(Buffer.from('p%40ssw%C3%B6rd-1 p@sswörd-1')).toString()).toBe(`${MASK} ${MASK}`);
  const url = 'postgres://me:postgres@db/log';
  expect(maskerFor({ ANNAL_DATABASE_URL: url }).text(url)).toBe(`postgres://me${MASK}db/log`);
});

test('a stream masks as the whole text would be, wherever it is cut', () => {
  const masker = maskerFor({ OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: `${KEY}sk.` });
  const text = fc.string({ unit: fc.constantFrom(KEY, 'sk.', 's', ' ', KEY.slice(0, -1)) });
  const property = fc.property(text, fc.integer({ min: 1, max: 40 }), (whole, size) => {
    const stream = masker.stream();
    const pieces = whole.match(new RegExp(`.{1,${size}}`, 'g')) ?? [];
    expect(pieces.map((piece) => stream.push(piece)).join('') + stream.end()).toBe(masker.text(whole));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a stream holds back only what could start a key', () => {
  expect(maskerFor({ OPENAI_API_KEY: KEY }).stream().push('plain words sk.a')).toBe('plain words ');
});

test("PGPASSWORD is masked and withheld only where it is the log's", () => {
  const own = { PGPASSWORD: 'a-long-password' };
  const logs = { ...own, ANNAL_DATABASE_URL: 'postgres://annal@db/annal' };
  expect([withoutDatabasePassword(own), withoutDatabasePassword(logs)]).toEqual([own, {}]);
  expect([own, logs].map((env) => maskerFor(env).text('a-long-password'))).toEqual(['a-long-password', MASK]);
});
