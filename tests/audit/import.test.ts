import { truncateSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LINE_LENGTH } from '../../daemon/audit/export/format.ts';
import { AnnalError } from '../../shared/errors.ts';
import { forge, linesOf, replacing } from './forge.ts';
import { Machine } from './machine.ts';

async function twoMachines(): Promise<{ source: Machine; target: Machine; exported: string }> {
  const source = await Machine.surveyed();
  const target = await Machine.start('messages', source.model);
  target.session = source.session;
  return { source, target, exported: await source.export() };
}

async function expectNothingImported(machine: Machine): Promise<void> {
  expect((await machine.call('verify', {})).result).toEqual([]);
  expect(machine.filesHolding('Keep it short')).toEqual([]);
}

test('a session moves with the same bytes, its blobs in pieces, and goes on there', async () => {
  const { source, target } = await twoMachines();
  await source.say('count these', { stdin: { text: 'строка\n'.repeat(120_000) } });
  const { text, notices } = await source.call('export', { session: source.session, format: 'jsonl' });
  expect(notices).toContain('leaves out work files');
  expect(text).toContain('"last":false');
  const { count, head } = await source.verify();
  expect(await target.import(text)).toEqual({ session_id: source.session, added: count, head });
  expect((await target.export()) === text).toBe(true);
  await target.say('go on');
  expect(target.model.requests.at(-1)?.raw).toContain('THE-ANSWER');
  expect((await target.verify({ head: head ?? '' })).ok).toBe(true);
});

test.each<[string, (text: string) => string | Buffer]>([
  ['a BOM and CRLF', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ['UTF-16', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['blank lines and no last line end', (text) => `\n${text.trimEnd().replaceAll('\n', '\n\n')}`],
])('an export saved with %s is read', async (_name, save) => {
  const { target, exported } = await twoMachines();
  await target.import(save(exported));
  expect(await target.export()).toBe(exported);
});

const withLines = (edit: (lines: string[]) => string[]) => (text: string) => edit(linesOf(text)).join('\n');

const DAMAGES: [string, (text: string) => string, RegExp][] = [
  ['empty', () => '', /line \d: the file is empty/],
  ['of another kind', () => '# Notes\n', /line 1: this is not an Annal export/],
  ['of a newer format', (text) => text.replace('"version":1', '"version":2'), /line 1: .*newer Annal/],
  ['cut inside a line', (text) => text.slice(0, text.indexOf('"seq":3')), /line 4: it is not JSON/],
  ['without its closing line', withLines((lines) => lines.slice(0, -1)), /the closing line is missing/],
  ['without its blob', withLines((lines) => lines.toSpliced(-2, 1)), /a piece of blob \w+ is missing/],
  ['with a line removed', withLines((lines) => lines.toSpliced(3, 1)), /line 4: event 3 is missing/],
  ['with a line doubled', withLines((lines) => lines.toSpliced(3, 0, lines[2] ?? '')), /line 4: .*out of order/],
  ['with an edited payload', (text) => text.replace('goal=gaps', 'goal=naps'), /line 3: its payload was changed/],
  [
    'with an edited blob',
    (text) => text.replace('"base64":"LS0t', '"base64":"Kysr'),
    /line \d+: its blob \w+ was changed/,
  ],
  ['with more after its end', (text) => text + text, /more after the closing line/],
  ['with a path for an id', (text) => text.replace(/"session":"[^"]+"/, '"session":"../x"'), /line 1: "session"/],
  ['under another id', (text) => text.replace(/"session":"\w{8}/, '"session":"00000000'), /copied or cut short/],
  [
    'whose sound chain holds a path for an invocation',
    (text) => forge(text, replacing('run.started', /"invocation":"\w+"/, '"invocation":"../.."')),
    /line \d+: it is not a valid run.started event/,
  ],
  ['with a newer event', (text) => forge(text, (event) => ({ ...event, version: 2 })), /line 2: .*newer Annal/],
];

test('a damaged file is refused by line and cause', async () => {
  const { target, exported } = await twoMachines();
  for (const [name, damage, message] of DAMAGES) {
    await expect(target.import(damage(exported)), `a file ${name}`).rejects.toMatchObject({
      code: 'failed',
      message: expect.stringMatching(message),
    });
    await expectNothingImported(target);
  }
});

test('a line past the limit is refused before the rest is read', async () => {
  const machine = await Machine.start();
  const file = machine.write('huge', '');
  truncateSync(file, 100 * LINE_LENGTH);
  await expect(machine.call('import', { file })).rejects.toThrow('line 1: it is longer than the limit of 128 MB');
});

test('a missing file and a folder are refused as bad arguments', async () => {
  const machine = await Machine.start();
  for (const file of ['absent.jsonl', '.']) {
    await expect(machine.call('import', { file })).rejects.toMatchObject({ code: 'refused' });
  }
});

test('an existing session takes only a file that extends its chain', async () => {
  const { source, target, exported } = await twoMachines();
  const { added } = await target.import(exported);
  await expect(target.import(exported)).rejects.toThrow('already exists, with every event');
  await source.say('second');
  expect((await target.import(await source.export())).added).toBe((await source.verify()).count - added);
  expect(await target.verify()).toEqual(await source.verify());

  await Promise.all([source.say('here'), target.say('there')]);
  const before = await target.verify();
  await expect(target.import(await source.export())).rejects.toThrow(/its event \d+ is not the file's/);
  expect(await target.verify()).toEqual(before);
});

test('an extension is refused if it would leave text behind that its source has redacted', async () => {
  const { source, target, exported } = await twoMachines();
  await target.import(exported);
  await source.call('redact', { session: source.session, text: 'THE-ANSWER' });
  await expect(target.import(await source.export())).rejects.toThrow('has been redacted since');
});

test('a yes cannot answer a question that came with an import', async () => {
  const source = await Machine.start();
  const target = await Machine.start('messages', source.model);
  source.model.script({ calls: [{ name: 'Bash', input: { command: 'touch ran' } }] });
  target.session = await source.say('run it');
  await target.import(await source.export());
  await target.say('yes');
  expect((await target.events()).map(({ type }) => type)).not.toContain('tool.started');
});

test('-c passes over an imported session that claims this directory, until it has been resumed', async () => {
  const { source, target, exported } = await twoMachines();
  await target.import(forge(exported, replacing('setup.changed', new RegExp(source.cwd, 'g'), target.cwd)));
  const latest = { target: { resume: undefined, continue: true } };
  expect(await target.say('hello', latest)).not.toBe(source.session);
  await target.say('resumed');
  expect(await target.say('hello', latest)).toBe(source.session);
});

test('no mangled export crashes the reader, or passes with other events than the original', async () => {
  const { source, target, exported } = await twoMachines();
  const bytes = Buffer.from(exported);
  const sound = await source.verify();
  const noise = fc.oneof(
    fc.uint8Array({ maxLength: 4 }),
    fc.constantFrom('\n', '"', '\\', '}', '1e999', 'null', '\\ud800'),
  );
  const spliced = fc
    .tuple(fc.nat(bytes.length), fc.oneof(fc.nat(3), fc.nat(bytes.length)), noise)
    .map(([at, cut, put]) => Buffer.concat([bytes.subarray(0, at), Buffer.from(put), bytes.subarray(at + cut)]));
  const lines = linesOf(exported);
  const retyped = fc.tuple(fc.nat(lines.length - 1), fc.nat(), fc.jsonValue()).map(([at, field, value]) => {
    const line = JSON.parse(lines[at] ?? '');
    const keys = Object.keys(line);
    return lines.with(at, JSON.stringify({ ...line, [keys[field % keys.length] ?? '']: value })).join('\n');
  });
  const property = fc.asyncProperty(fc.oneof(spliced, retyped), async (content) => {
    const outcome = await target.verify({ file: target.write('mangled', content) }).catch((error: unknown) => {
      expect(error).toBeInstanceOf(AnnalError);
      return null;
    });
    if (outcome?.ok) return void expect(outcome).toEqual(sound);
    await expect(target.import(content)).rejects.toMatchObject({ code: 'failed' });
  });
  await fc.assert(property, { seed: 7, numRuns: 250 });
  await expectNothingImported(target);
});
