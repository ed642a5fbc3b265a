import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { EVENTS } from '../../shared/events/index.ts';
import { Machine } from './machine.ts';

const PAGE = readFileSync(new URL('../../docs/events.md', import.meta.url), 'utf8');

const ROWS = new Map([...PAGE.matchAll(/^\| `(\w+\.\w+)` \|(.*)$/gm)].map(([, type, row]) => [type, row]));

test('the page lists every event type, and no other', () => {
  expect([...ROWS.keys()].sort()).toEqual(Object.keys(EVENTS).sort());
});

test('the page names every field of every payload', () => {
  const unnamed = Object.entries(EVENTS).flatMap(([type, { schema }]) => {
    const shapes = 'shape' in schema ? [schema.shape] : schema.def.options.map((option) => option.shape);
    const fields = shapes.flatMap((shape) => Object.keys(shape));
    return fields.filter((field) => !ROWS.get(type)?.includes(`\`${field}\``)).map((field) => `${type}: ${field}`);
  });
  expect(unnamed).toEqual([]);
});

test.each(['messages', 'responses'])("the page's verifier passes a redacted fork on %s, and no edit", async (api) => {
  const machine = await Machine.surveyed(api);
  machine.session = await machine.say('a fork', { target: { fork: true } });
  await machine.call('redact', { session: machine.session, text: 'THE-ANSWER' });
  const exported = await machine.export();
  const script = machine.write('verify.mjs', /```js\n(.*?)```/s.exec(PAGE)?.[1] ?? '');
  const run = (content: string) =>
    spawnSync(process.execPath, [script, machine.write('x.jsonl', content)], { encoding: 'utf8', env: {} });
  expect(run(exported).stdout.trim()).toBe((await machine.verify()).head);
  expect(run(exported.replace('[redacted]', 'another')).status).toBe(1);
});
