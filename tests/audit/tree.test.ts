import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { digestOf, sealEvent } from '../../daemon/store/stored-event.ts';
import { call } from '../support/replies.ts';
import { forge, linesOf, replacing } from './forge.ts';
import { BYPASS, Machine } from './machine.ts';

const SECRET = 'hunter2-hunter2';
const agent = (prompt: string) => call('Agent', { description: 'a job', prompt });

async function childOf(machine: Machine, session: string): Promise<string> {
  return (await machine.events(session)).find((event) => event.type === 'agent.started')?.data.agent ?? '';
}

/** A root whose child runs a skill and starts a grandchild. Only the grandchild meets the secret. */
async function grown() {
  const machine = await Machine.start();
  machine.write('.claude/skills/note/SKILL.md', '---\ndescription: Notes.\n---\nNOTE-BODY\n');
  const leak = call('Bash', { command: `echo ${SECRET} | tee "$ANNAL_WORK_DIR/kept"` });
  machine.model.script(agent('CHILD-JOB'), call('Skill', { skill: 'note' }), agent('DEEP-JOB'), leak);
  machine.model.script('DEEP-ANSWER', 'CHILD-ANSWER', 'ROOT-ANSWER');
  const root = await machine.say('go', BYPASS);
  const child = await childOf(machine, root);
  return { machine, root, child, deep: await childOf(machine, child) };
}

const everyVerdict = async (machine: Machine) => (await machine.call('verify', {})).result;
const without = (exported: string, text: string) => linesOf(exported).filter((line) => !line.includes(text));

test('a subagent is in no list, can be read by its id, and leads to its root', async () => {
  const { machine, root, child, deep } = await grown();
  expect((await machine.call('sessions', {})).result).toMatchObject([{ id: root }]);
  expect((await machine.call('history', {})).result).toMatchObject([{ text: 'go' }]);
  expect((await machine.call('status', { session: deep.slice(0, 8) })).result).toMatchObject({ id: deep, root });
  expect((await machine.call('request', { session: deep, number: 1 })).text).toContain('DEEP-JOB');
  expect((await machine.call('search', { text: 'deep-answer' })).result).toMatchObject([{ session_id: deep, root }]);
  expect(await machine.verify({ session: child })).toMatchObject({ ok: true, subagents: [{ session_id: deep }] });
  const [run] = (await machine.call('runs', { session: root })).result;
  expect(run).toMatchObject({ skill: 'note', session_id: child });

  const command = randomUUID();
  for (const attempt of [
    () => machine.say('hello', { target: { resume: deep } }),
    () => machine.say('hello', { target: { resume: deep, fork: true } }),
    () => machine.call('rerun', { command, run: run?.id ?? '' }),
    () => machine.call('resume', { command, run: run?.id ?? '' }),
    () => machine.call('cancel', { command, session: deep }),
    () => machine.call('mode', { command, session: deep, mode: 'plan' }),
    () => machine.call('delete', { session: deep }),
  ])
    await expect(attempt()).rejects.toMatchObject({ code: 'refused', message: expect.stringContaining(root) });
});

test("a subagent's question is listed once, and answered through its root", async () => {
  const machine = await Machine.start();
  machine.model.script(agent('job'), call('Bash', { command: 'touch made' }));
  const root = await machine.say('go');
  const { result: inbox } = await machine.call('inbox', {});
  expect(inbox).toMatchObject([{ session_id: root }]);
  machine.session = '';
  expect(await machine.say('yes', { target: { answer: inbox[0]?.id } })).toBe(root);
  expect(existsSync(join(machine.cwd, 'made'))).toBe(true);
});

test('each reply in the tree is counted once', async () => {
  const machine = await Machine.start();
  machine.write('.claude/skills/note/SKILL.md', '---\ndescription: Notes.\n---\nDelegate.\n');
  const usage = { input: 1000, output: 1 };
  for (const reply of [agent('a'), agent('b'), { text: 'c' }, { text: 'd' }, { text: 'e' }])
    machine.model.script({ ...reply, usage });
  const session = await machine.say('/note');
  const spent = { usage: { input_tokens: 5000, output_tokens: 5 } };
  expect((await machine.call('status', { session })).result).toMatchObject(spent);
  expect((await machine.call('runs', { session })).result).toMatchObject([spent]);
  expect(await machine.export('md')).toContain('Tokens in: `5,000`');
});

test.each<[string, (id: string) => string, RegExp]>([
  ['missing', (id) => `DELETE FROM events WHERE session = '${id}'`, /is missing/],
  ['cut short', (id) => `DELETE FROM events WHERE session = '${id}' AND seq > 9`, /its parent recorded/],
  [
    'edited',
    (id) => `UPDATE events SET payload = replace(payload, 'DEEP', 'PEEP') WHERE session = '${id}' AND seq = 3`,
    /event 3: its payload was changed/,
  ],
])('a subagent that is %s fails its root', async (_name, damage, message) => {
  const { machine, root, deep } = await grown();
  expect(await everyVerdict(machine)).toMatchObject([{ session_id: root, ok: true, subagents: { length: 2 } }]);
  machine.tamper(`${damage(deep)}; DELETE FROM sessions WHERE id = '${deep}'`);
  const { ok, faults } = await machine.verify();
  expect([ok, faults[0]?.seq]).toEqual([false, await machine.seqOf('agent.started')]);
  expect(faults[0]?.message).toMatch(message);
  expect(faults[0]?.message).toContain(deep);
});

test("a tree moves whole, passes the page's verifier, and goes on there", async () => {
  const { machine, root, child, deep } = await grown();
  const exported = await machine.export();
  const page = readFileSync(new URL('../../docs/events.md', import.meta.url), 'utf8');
  const script = machine.write('verify.mjs', /```js\n(.*?)```/s.exec(page)?.[1] ?? '');
  const { stdout } = spawnSync(process.execPath, [script, machine.write('x.jsonl', exported)], { env: {} });
  expect(String(stdout).trim()).toBe((await machine.verify()).head);

  const target = await Machine.start('messages', machine.model);
  await expect(target.import(await machine.export('jsonl', child))).rejects.toThrow(`began it, ${root}`);
  target.session = (await target.import(exported)).session_id;
  expect(await target.export()).toBe(exported);
  await expect(target.import(exported)).rejects.toThrow('with every event');
  await target.say('go on');
  const { result, text } = await target.call('replay', { session: root });
  expect(result).toEqual({ turns: 4, not_rechecked: 0, difference: null });
  expect(text).toContain(`Subagent ${deep}`);
});

test('a forged subagent is refused, and nothing is imported', async () => {
  const { machine, root, child, deep } = await grown();
  const exported = await machine.export();
  const target = await Machine.start('messages', machine.model);
  const stranger = randomUUID();
  const forgeries: [string, RegExp][] = [
    [without(exported, `"session":"${deep}"`).join('\n'), /counts \d+ events of subagents/],
    [without(exported, `"session":"${child}"`).join('\n'), /no agent.started before it names/],
    [exported.replaceAll(`"session":"${deep}"`, `"session":"${stranger}"`), /no agent.started before it names/],
    [forge(exported, replacing('model.responded', 'DEEP-ANSWER', 'LIE'), deep), /rewritten or swapped/],
    [forge(exported, replacing('session.created', child, root), deep), /its owner is not/],
  ];
  for (const [content, message] of forgeries) await expect(target.import(content)).rejects.toThrow(message);
  expect(await everyVerdict(target)).toEqual([]);

  await target.say('mine', { target: { id: deep } });
  await expect(target.import(exported)).rejects.toThrow(`Session ${deep} already exists`);
  expect(await everyVerdict(target)).toMatchObject([{ session_id: deep, ok: true }]);
  expect(target.filesHolding('CHILD-JOB')).toEqual([]);
});

test('a fork shares its subagents, here and elsewhere, until the last that names them is deleted', async () => {
  const { machine, root, deep } = await grown();
  const fork = await machine.say('a fork', { target: { fork: true } });
  const target = await Machine.start('messages', machine.model);
  for (const id of [fork, root]) await target.import(await machine.export('jsonl', id));
  expect(await everyVerdict(target)).toMatchObject([{ ok: true }, { ok: true }]);

  await machine.call('delete', { session: root });
  expect(await everyVerdict(machine)).toMatchObject([{ session_id: fork, ok: true, subagents: { length: 2 } }]);
  expect((await machine.call('status', { session: deep })).result.root).toBe(fork);
  await machine.call('delete', { session: fork });
  expect([await everyVerdict(machine), machine.filesHolding('DEEP-JOB')]).toEqual([[], []]);
});

test.each(['root', 'deep'] as const)(
  'redacting the %s clears the tree, which only a later head accepts',
  async (at) => {
    const tree = await grown();
    const { machine, root, deep } = tree;
    machine.write(join(machine.home, 'work', `${root}.env`, 'one.sh'), `export KEY=${SECRET}\n`);
    const fork = await machine.say('a fork', { target: { fork: true } });
    expect(readFileSync(join(machine.home, 'work', `${fork}.env`, 'one.sh'), 'utf8')).toContain(SECRET);
    const before = (await machine.verify()).head ?? '';
    expect((await machine.call('redact', { session: tree[at], text: SECRET })).result.sessions).toContain(deep);
    expect(machine.filesHolding(SECRET)).toEqual([]);
    expect((await machine.verify({ session: root, head: before })).faults.at(-1)?.message).toMatch(
      /subagent.*redacted after/,
    );
    expect((await machine.verify({ session: root, head: before, allow_redacted: true })).ok).toBe(true);
    for (const session of [root, fork]) {
      const head = (await machine.verify({ session })).head ?? '';
      expect((await machine.verify({ session, head })).faults).toEqual([]);
      expect((await machine.call('replay', { session })).result.difference).toBeNull();
    }
    await machine.call('delete', { session: root });
    expect(existsSync(join(machine.home, 'work', `${root}.env`))).toBe(false);
  },
);

test("a subagent's payload cannot be changed under its root's head by vouching for it", async () => {
  const { machine, deep } = await grown();
  const head = (await machine.verify()).head ?? '';
  const lines = linesOf(await machine.export()).map((line) => JSON.parse(line));
  const own = lines.filter(({ session }) => session === deep);
  const [reply, last] = [own.findLast(({ type }) => type === 'model.responded'), own.at(-1)];
  reply.payload = reply.payload.replace('DEEP-ANSWER', 'LIE');
  const data = { user: 'u', host: 'h', events: [{ seq: reply.seq, digest: digestOf(reply.salt, reply.payload) }] };
  const voucher = sealEvent(
    { type: 'content.redacted', actor: 'user', seq: last.seq + 1, time: last.time, data },
    { previous: last.hash, origin: deep, command: 'c' },
  );
  lines.splice(lines.indexOf(last) + 1, 0, { kind: 'subagent', session: deep, ...voucher });
  lines.at(-1).subagent_events++;
  const file = machine.write('x.jsonl', lines.map((line) => JSON.stringify(line)).join('\n'));
  expect((await machine.verify({ file, head })).faults).toMatchObject([
    { message: expect.stringContaining('redacted after') },
  ]);
});

test('a replay runs no hook, and a redaction reaches what hooks were told and said', async () => {
  const machine = await Machine.start();
  const hook = (command: string) => [{ hooks: [{ type: 'command', command }] }];
  const [noting, long] = [hook('echo ran >> ran'), hook('cat secret; seq 100000; cat secret')];
  const hooks = { UserPromptSubmit: long, PreToolUse: noting, PostToolUse: noting, SubagentStop: noting };
  machine.write('secret', SECRET);
  machine.write(join(machine.env.HOME ?? '', '.claude/settings.json'), JSON.stringify({ hooks }));
  machine.model.script(agent(SECRET), call('Bash', { command: `echo ${SECRET}` }), SECRET);
  const session = await machine.say(`use ${SECRET}`, BYPASS);
  const ran = () => readFileSync(join(machine.cwd, 'ran'), 'utf8');
  expect(ran()).toBe('ran\n'.repeat(5));
  expect((await machine.call('replay', { session })).result).toEqual({ turns: 2, not_rechecked: 0, difference: null });
  await machine.call('redact', { session, text: SECRET });
  expect((await machine.call('replay', { session })).result.difference).toBeNull();
  expect([ran(), (await machine.verify()).ok, machine.filesHolding(SECRET)]).toEqual(['ran\n'.repeat(5), true, []]);
});

test('a replay names the subagent in which it differs', async () => {
  const { machine, root, child } = await grown();
  machine.write('.claude/skills/note/SKILL.md', '---\ndescription: Notes.\n---\nOTHER-BODY\n');
  const { difference } = (await machine.call('replay', { session: root, current_skills: true })).result;
  expect(difference).toMatchObject({ subagent: child, diff: expect.stringContaining('OTHER-BODY') });
});

test("the documents show each subagent's work under its call", async () => {
  const { machine, child, deep } = await grown();
  const markdown = await machine.export('md');
  expect(markdown).toMatch(
    /\n> CHILD-JOB\n.*\n> > DEEP-JOB\n.*\n> > DEEP-ANSWER\n.*\n> CHILD-ANSWER\n.*\nROOT-ANSWER\n/s,
  );
  expect(markdown).toContain(`- Subagent: \`${child}\``);
  const page = await machine.export('html');
  expect(page).toContain(`class="row prompt below depth-2" id="e3-${deep}"`);
  const ids = [...page.matchAll(/ id="([^"]+)"/g)].map(([, id]) => id);
  expect(new Set(ids).size).toBe(ids.length);
  expect(ids).toEqual(expect.arrayContaining([...page.matchAll(/href="#(e[^"]+)"/g)].map(([, id]) => id)));
});

test("a redaction leaves no start of a subagent's long command in its parent, and no fetched host", async () => {
  const machine = await Machine.start();
  const secret = `${SECRET}\n${'a'.repeat(300)}`;
  const denied = call('WebFetch', { url: 'https://hidden.test/' });
  machine.write('.claude/settings.json', JSON.stringify({ permissions: { deny: ['WebFetch(domain:*.test)'] } }));
  machine.model.script(agent('job'), call('Bash', { command: `echo '${secret}'` }), denied);
  const session = await machine.say('go', BYPASS);
  for (const text of [secret, 'hidden.test']) await machine.call('redact', { session, text });
  expect([SECRET, 'hidden.test'].flatMap((text) => machine.filesHolding(text))).toEqual([]);
  expect((await machine.call('replay', { session })).result.difference).toBeNull();
});
