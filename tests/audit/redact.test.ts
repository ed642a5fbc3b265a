import { existsSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Secret } from '../../daemon/audit/redact/secret.ts';
import { sha256 } from '../../daemon/files/hash.ts';
import { bash } from '../support/replies.ts';
import { encryptedFor } from '../support/responses-request.ts';
import { BYPASS, Machine, SURVEY } from './machine.ts';

const CORE = 'xq7w9zk';
/** JSON spells this differently at each depth, and leaves `CORE` in all of them. */
const SECRET = `p"${CORE}\\é/`;

async function expectSound(machine: Machine): Promise<void> {
  expect((await machine.call('verify', {})).result.flatMap(({ faults }) => faults)).toEqual([]);
  expect(machine.model.refusals).toEqual([]);
}

test.each(['messages', 'chat', 'responses'] as const)(
  'text leaves the disk however it is escaped, over %s',
  async (api) => {
    const machine = await Machine.start(api);
    await machine.say('before');
    const content = JSON.stringify({ inner: JSON.stringify(SECRET) });
    machine.model.script(
      { thinking: SECRET, calls: [{ name: 'Write', input: { file_path: 'out', content } }] },
      SECRET,
    );
    await machine.say(`the password is ${SECRET}`, BYPASS);
    const { session } = machine;
    const hashes = machine.model.requests.map(({ raw }) => sha256(raw));

    const { result, notices } = await machine.call('redact', { session, text: SECRET });
    expect([result.sessions, notices]).toEqual([[session], expect.stringMatching(/^Dropped 1 checkpoint.*#\d+\.$/)]);
    expect([CORE, ...hashes.slice(1)].flatMap((text) => machine.filesHolding(text))).toEqual([]);
    expect((await machine.events()).at(-1)).toMatchObject({ type: 'content.redacted', actor: 'user' });
    expect((await machine.verify()).redacted).toHaveLength(result.events);
    expect((await machine.call('request', { session, number: 1 })).result.redacted).toBe(false);
    const request = await machine.call('request', { session });
    expect([
      request.result.redacted,
      JSON.parse(request.text)[api === 'responses' ? 'input' : 'messages'].length > 0,
    ]).toEqual([true, true]);

    await machine.say('next');
    expect(machine.model.requests.at(-1)?.raw).toContain('the password is [redacted]');
    await expectSound(machine);
  },
);

test('blobs, their cached copies, work files, set-aside files and outputs are scrubbed', async () => {
  const machine = await Machine.start();
  machine.write('.claude/skills/survey/SKILL.md', `${SURVEY}Use ${CORE}.\n`);
  const outside = machine.write('data.csv', CORE);
  const files = `echo ${CORE} | tee "$ANNAL_WORK_DIR/${CORE}.txt" "$ANNAL_OUTPUT_DIR/run.sh"; chmod 750 "$ANNAL_OUTPUT_DIR/run.sh"`;
  const survey = async (): Promise<void> => {
    machine.model.script(bash(`${files}; seq 20000; echo ${CORE}; seq 20000`));
    await machine.say('/survey file=data.csv goal=x', { options: { ...BYPASS.options, yes: true } });
  };
  await survey();
  await machine.say('start over');
  await survey();
  const { session } = machine;
  symlinkSync(outside, join(machine.home, 'work', session, 'link'));
  const [before] = (await machine.call('runs', {})).result;

  const { result } = await machine.call('redact', { session, text: CORE });
  expect(result.files).toHaveLength(4);
  expect(machine.filesHolding(CORE)).toEqual([join('work', session, 'link')]);
  expect(readFileSync(outside, 'utf8')).toBe(CORE);
  expect(machine.filesHolding(before?.outputs[0]?.sha256 ?? '')).toEqual([]);

  const [run] = (await machine.call('runs', {})).result;
  const { base64, redacted } = (await machine.call('run.source', { run: run?.id ?? '' })).result;
  expect([atob(base64), redacted]).toEqual([`${SURVEY}Use [redacted].\n`, true]);
  expect(run?.skill_sha256).toBe(before?.skill_sha256);
  const output = run?.outputs[0]?.path ?? '';
  expect([sha256(readFileSync(output)), statSync(output).mode & 0o777]).toEqual([run?.outputs[0]?.sha256, 0o750]);
  const spill = (await machine.events()).flatMap((event) =>
    event.type === 'tool.finished' ? (event.data.spill ?? []) : [],
  );
  expect(readFileSync(spill[0]?.path ?? '', 'utf8')).toContain('20000\n[redacted]\n1\n');
  await expectSound(machine);
});

test("a project's file keeps its hash, even where a scrubbed output or blob was a copy of it", async () => {
  const machine = await Machine.start();
  machine.write('.claude/skills/survey/SKILL.md', SURVEY);
  const content = `${'row\n'.repeat(10_000)}${CORE}\n`;
  machine.write('data.csv', content);
  const read = { name: 'Read', input: { file_path: 'data.csv' } };
  machine.model.script(
    { calls: [read] },
    bash('cat data.csv'),
    bash('cp data.csv "$ANNAL_OUTPUT_DIR"; sha256sum data.csv'),
  );
  await machine.say('/survey @data.csv goal=x', { options: { ...BYPASS.options, yes: true } });
  await machine.call('redact', { session: machine.session, text: CORE });

  const [run] = (await machine.call('runs', {})).result;
  const hash = sha256(content);
  expect([run?.params.file?.sha256, run?.outputs[0]?.sha256]).toEqual([
    hash,
    sha256(content.replace(CORE, '[redacted]')),
  ]);
  const events = await machine.events();
  expect(events.find(({ type }) => type === 'prompt.received')?.data).toMatchObject({
    attachments: [{ file: { sha256: hash } }],
  });
  expect(events.filter(({ type }) => type === 'tool.finished').map(({ data }) => data)).toMatchObject([
    { file: { sha256: hash } },
    { spill: { blob: run?.outputs[0]?.sha256 } },
    { parts: [{ text: `${hash}  data.csv\n` }] },
  ]);
  expect(machine.filesHolding(CORE)).toEqual([]);
  await expectSound(machine);
});

test('a binary file keeps its length, and one that may be spoiled or still hold the text is named', async () => {
  const machine = await Machine.start();
  machine.model.script(
    bash(
      `cd "$ANNAL_WORK_DIR"; printf '\\0\\1${CORE}\\0\\2' > a.bin; seq 99 | sed s/1/${CORE}/ | tr a-z A-Z | gzip > b.gz`,
    ),
  );
  const session = await machine.say('go', BYPASS);
  const { result } = await machine.call('redact', { session, text: CORE });
  const [plain, packed] = ['a.bin', 'b.gz'].map((name) => join(machine.home, 'work', session, name));
  expect(readFileSync(plain ?? '', 'latin1')).toBe('\0\x01*******\0\x02');
  expect(result).toMatchObject({ maybe_spoiled: [plain], maybe_missed: [packed] });
});

test('a long log is scrubbed in batches, and verifies even if only the first of them is committed', async () => {
  const machine = await Machine.start();
  const echo = { options: { model: 'echo' } };
  for (let turn = 0; turn < 12; turn++) await machine.say(`${CORE} ${'x'.repeat(30_000)}`, echo);
  const { session } = machine;
  const failing =
    "CREATE TRIGGER crash BEFORE UPDATE ON events WHEN old.seq = 2 BEGIN SELECT RAISE(FAIL, 'crash'); END";
  machine.tamper(failing);
  await expect(machine.call('redact', { session, text: CORE })).rejects.toThrow('crash');
  expect((await machine.verify()).redacted).not.toEqual([]);
  await expectSound(machine);

  machine.tamper('DROP TRIGGER crash');
  await machine.call('redact', { session, text: CORE });
  expect(machine.filesHolding(CORE)).toEqual([]);
  await expectSound(machine);
});

test('a blob that nothing refers to, as a crash or a refused prompt leaves it, goes with the next redaction', async () => {
  const machine = await Machine.start();
  const session = await machine.say('hello');
  const refused = { stdin: { text: CORE.repeat(10_000) }, options: { require_skill: true } };
  await expect(machine.say('no skill', refused)).rejects.toThrow('--require-skill');
  expect(machine.filesHolding(CORE)).not.toEqual([]);
  await machine.call('redact', { session, text: CORE });
  expect(machine.filesHolding(CORE)).toEqual([]);
});

test('the whole family is scrubbed, across a deleted link, and no stranger', async () => {
  const machine = await Machine.start();
  const root = await machine.say(`remember ${CORE}`);
  const middle = await machine.say('middle', { target: { fork: true } });
  const leaf = await machine.say('leaf', { target: { resume: middle, fork: true } });
  const sibling = await machine.say('sibling', { target: { fork: true } });
  const stranger = await machine.say(`also ${CORE}`, { target: { resume: undefined } });
  await machine.call('delete', { session: middle });
  const { result } = await machine.call('redact', { session: leaf, text: CORE });
  expect(result.sessions.toSorted()).toEqual([root, leaf, sibling].toSorted());
  expect(new Set((await machine.call('search', { text: CORE })).result.map((hit) => hit.session_id))).toEqual(
    new Set([stranger]),
  );
  await expectSound(machine);
});

test('a fork cut before the redaction verifies, also after a second one', async () => {
  const machine = await Machine.start();
  await machine.say(`remember ${CORE} and 4127`);
  await machine.say('later');
  const at = (await machine.verify()).count;
  for (const text of [CORE, '4127']) {
    await machine.call('redact', { session: machine.session, text });
    const fork = await machine.say('fork', { target: { fork: true, at } });
    expect((await machine.verify({ session: fork })).redacted).toContain(2);
  }
  await expectSound(machine);
});

test.each(['user', 'done', 'text', 'executing', 'survey', 'Bash', 'file', 'a', '1', '"', 'red', '/'])(
  'redacting %j leaves a log that verifies, replays and goes on',
  async (text) => {
    const machine = await Machine.surveyed();
    await machine.say(`<${text}>`);
    const { session } = machine;
    await machine.call('redact', { session, text });
    expect((await machine.call('replay', { session })).result.difference).toBeNull();
    expect((await machine.call('runs', {})).result).toMatchObject([
      { skill: 'survey', phase: 'done', invoked_by: 'user' },
    ]);
    await machine.say('next');
    expect(machine.model.requests.at(-1)?.raw).not.toContain(JSON.stringify(`<${text}>`));
    await expectSound(machine);
  },
);

test('a number given as a value is scrubbed too', async () => {
  const machine = await Machine.surveyed();
  await machine.say('/survey depth=90817263');
  await machine.call('redact', { session: machine.session, text: '90817263' });
  expect(machine.filesHolding('90817263')).toEqual([]);
  await expectSound(machine);
});

test('says where the text stays', async () => {
  const machine = await Machine.surveyed();
  await machine.say('/survey', { target: { resume: undefined } });
  const redact = async (text: string): Promise<string> =>
    (await machine.call('redact', { session: machine.session, text })).notices;
  expect(await redact('survey')).toMatch(/structure.*run\.started/);
  expect(await redact('Keep it short')).toContain('Another session holds the text');
});

test('changes nothing for blank, huge or absent text, from a tool, in a busy family or in a log that does not verify', async () => {
  const machine = await Machine.start();
  const session = await machine.say(`remember ${CORE}`);
  const before = await machine.verify();
  for (const text of [' ', 'x'.repeat(40_000)]) {
    await expect(machine.call('redact', { session, text })).rejects.toMatchObject({ code: 'refused' });
  }
  expect((await machine.call('redact', { session, text: 'absent' })).result).toMatchObject({
    sessions: [],
    events: 0,
    files: [],
  });
  await expect(machine.call('redact', { session, text: CORE }, { ANNAL_SESSION: session })).rejects.toMatchObject({
    code: 'refused',
  });
  machine.model.script(async () => {
    const outcome = await machine.call('redact', { session, text: CORE }).catch(() => 'REFUSED');
    return String(outcome);
  });
  expect(await machine.export('md', await machine.say('fork', { target: { fork: true } }))).toContain('REFUSED');
  expect(await machine.verify()).toEqual(before);

  machine.tamper("UPDATE events SET payload = replace(payload, 'remember', 'forget')");
  await expect(machine.call('redact', { session, text: CORE })).rejects.toThrow('does not verify');
});

test('bytes are scrubbed the same wherever the pieces end, also in UTF-16', async () => {
  const texts = fc.array(fc.constantFrom('pä', 'ss', 'päss', '\n'), { maxLength: 12 }).map((parts) => parts.join(''));
  const property = fc.asyncProperty(
    texts,
    fc.integer({ min: 1, max: 9 }),
    fc.constantFrom('utf8', 'utf16le'),
    async (text, size, encoding) => {
      const bytes = Buffer.from(text, encoding);
      const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      const secret = new Secret('päss');
      expect(await secret.isInPieces(Readable.from(pieces))).toBe(text.includes('päss'));
      expect((await buffer(secret.scrubPieces(Readable.from(pieces)))).toString(encoding)).toBe(
        text.replaceAll('päss', '[redacted]'),
      );
    },
  );
  await fc.assert(property, { seed: 8 });
});

test('a text of several lines is found in a diff, with CRLF, and as other JSON encoders spell it', () => {
  const secret = new Secret('clé/1\ntwo');
  const spellings = [
    'clé/1\n+two',
    'clé/1\r\ntwo',
    'cl\\u00e9/1\\ntwo',
    'cl\\u00e9\\/1\\ntwo',
    'cl\\\\u00E9/1\\\\ntwo',
  ];
  expect(spellings.map((text) => secret.scrub(text))).toEqual(spellings.map(() => '[redacted]'));
});

test('delete takes the log, the work folder and unshared blobs, leaves outputs, and names every fork', async () => {
  const machine = await Machine.surveyed();
  const fork = await machine.say('fork', { target: { fork: true } });
  const grandchild = await machine.say('again', { target: { resume: fork, fork: true } });
  machine.model.script(bash(`seq 20000; echo ${CORE} | tee "$ANNAL_WORK_DIR/w"; touch "$ANNAL_OUTPUT_DIR/kept"`));
  const session = await machine.say('more', BYPASS);
  await expect(machine.call('delete', { session }, { ANNAL_SESSION: fork })).rejects.toMatchObject({ code: 'refused' });
  const [run] = (await machine.call('runs', { session })).result;

  expect((await machine.call('delete', { session })).result.forks.toSorted()).toEqual([fork, grandchild].toSorted());
  expect(machine.filesHolding(CORE)).toEqual([]);
  expect(existsSync(run?.outputs[0]?.path ?? '')).toBe(true);
  await expectSound(machine);
});

test('on Responses, ids and encrypted reasoning stay whole, and that reasoning is sent no more', async () => {
  const machine = await Machine.start('responses');
  const sealed = encryptedFor('gpt-5.6');
  const text = sealed.slice(0, 12);
  machine.model.script({ thinking: text, calls: [{ name: 'Glob', id: text, input: { pattern: text } }] });
  const session = await machine.say('go');
  await machine.call('redact', { session, text });
  expect(JSON.parse((await machine.call('request', { session })).text).input.slice(1)).toMatchObject([
    { summary: [{ text: '[redacted]' }], encrypted_content: sealed },
    { call_id: text, arguments: '{"pattern":"[redacted]"}' },
    { call_id: text },
  ]);
  await machine.say('next');
  expect(machine.model.last.raw).not.toContain(sealed);
  await expectSound(machine);
});
