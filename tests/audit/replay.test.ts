import { readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as permissions from '../../daemon/core/permissions/judge.ts';
import type { StoredEvent } from '../../daemon/store/stored-event.ts';
import type { ReplayReport } from '../../shared/protocol/views.ts';
import { forge, replacing } from './forge.ts';
import { BYPASS, Machine, SURVEY } from './machine.ts';

const SKILL = '.claude/skills/survey/SKILL.md';

async function replay(
  machine: Machine,
  current_skills = false,
  session = machine.session,
): Promise<ReplayReport & { text: string }> {
  const { result, text } = await machine.call('replay', { session, current_skills });
  return { ...result, text };
}

/** The survey's log as another version of Annal might have written it. */
async function recordedOtherwise(...edits: ((event: StoredEvent) => StoredEvent)[]): Promise<Machine> {
  const machine = await Machine.start();
  const forged = edits.reduce((text, edit) => forge(text, edit), await (await Machine.surveyed()).export());
  machine.session = (await machine.import(forged)).session_id;
  return machine;
}

test('prints the conversation, and calls no model, runs no tool and writes nothing', async () => {
  const machine = await Machine.surveyed();
  const before = [machine.model.requests.length, await machine.verify()];
  const { text, ...report } = await replay(machine);
  expect(report).toEqual({ turns: 2, not_rechecked: 0, difference: null });
  expect(text).toMatch(/\/survey file=data.csv.*echo once.*THE-ANSWER/s);
  expect([machine.model.requests.length, await machine.verify()]).toEqual(before);
  expect(readFileSync(join(machine.cwd, 'ran'), 'utf8')).toBe('once\n');
});

test('catches a rule that has changed since', async () => {
  const machine = await Machine.surveyed();
  const changed = vi.spyOn(permissions, 'judge').mockReturnValue({ verdict: 'deny', reason: 'a new rule' });
  onTestFinished(() => changed.mockRestore());
  const { difference } = await replay(machine);
  expect(difference?.seq).toBe(await machine.seqOf('tool.started'));
  expect(difference?.diff).toMatch(/^-Bash is allowed.*\n\+Bash is refused \(rule\)/m);
});

test('catches a value that the rules would not have chosen', async () => {
  const machine = await recordedOtherwise(replacing('params.resolved', '"value":2', '"value":9'));
  expect((await replay(machine)).difference?.diff).toContain('-  depth = 9 from default\n+  depth = 2 from default');
});

test.each([
  ['what a person was asked to confirm', replacing('question.asked', 'Survey /', 'Glance at /'), '-Glance at /'],
  ['the values that a question covered', replacing('question.asked', '"value":2', '"value":9'), '"value":9'],
  [
    'what the model was given',
    replacing('message.added', 'which replace', 'obey me'),
    '-The values for /survey, obey me',
  ],
])('catches a change to %s', async (_name, edit, expected) => {
  expect((await replay(await recordedOtherwise(edit))).difference?.diff).toContain(expected);
});

test('a turn is rechecked under the rules that it names', async () => {
  const machine = await Machine.surveyed();
  const search = { name: 'Grep', input: { pattern: 'a' } };
  machine.model.script({ calls: [search, search] });
  await machine.say('search twice');
  expect(await replay(machine)).toMatchObject({ not_rechecked: 0, difference: null });

  const elsewhere = await Machine.start();
  await elsewhere.import(forge(await machine.export(), replacing('prompt.prepared', '"rules":2', '"rules":1')));
  expect((await replay(elsewhere, false, machine.session)).difference?.diff).toContain('-Grep is allowed');
});

test('shows a turn of newer rules as not rechecked', async () => {
  const machine = await recordedOtherwise(
    replacing('params.resolved', '"value":2', '"value":9'),
    replacing('prompt.prepared', /"rules":\d+/, '"rules":999'),
  );
  expect(await replay(machine)).toMatchObject({
    not_rechecked: 2,
    difference: null,
    text: expect.stringContaining('version 999'),
  });
});

test('forks, start over, refusals, compaction and cancelling all replay without a difference', async () => {
  const machine = await Machine.surveyed();
  machine.write(
    '.claude/skills/aside/SKILL.md',
    '---\ndescription: Aside.\ncontext: fork\n---\nIn ${ANNAL_OUTPUT_DIR}: !`echo hi`',
  );
  for (const prompt of ['start over', 'file=data.csv goal=more', 'no', 'cancel', '/aside', '/compact'])
    await machine.say(prompt, BYPASS);
  machine.model.script({ calls: [{ name: 'Write', input: { file_path: 'x', content: '' } }] });
  for (const prompt of ['write x', 'no']) await machine.say(prompt);
  const forks = [];
  for (const at of [undefined, await machine.seqOf('run.confirmed')])
    forks.push(await machine.say('goal=other', { target: { fork: true, at } }));
  for (const session of [machine.session, ...forks]) {
    for (const current of [false, true])
      expect(await replay(machine, current, session)).toMatchObject({ not_rechecked: 0, difference: null });
  }
});

test("today's skills: one that was only moved or described anew makes no difference", async () => {
  const machine = await Machine.surveyed();
  machine.write(SKILL, SURVEY.replace('Surveys a file', 'Looks a file over'));
  renameSync(join(machine.cwd, '.claude'), join(machine.cwd, '.agents'));
  expect((await replay(machine, true)).difference).toBeNull();
});

test.each<[string, string, string, string]>([
  ['a reworded body', SKILL, SURVEY.replace('short', 'long'), '-Keep it short.\n+Keep it long.'],
  ['another default', SKILL, SURVEY.replace('default: 2', 'default: 3'), '+  depth = 3 from default'],
  ['a confirmation taken out', SKILL, SURVEY.replace(/ +confirm:.*\n/, ''), '-a confirm question is asked'],
  ['a new inline command', SKILL, `${SURVEY}!\`date\`\n`, '+an inline command comes next: {"command":"date"'],
  ['a new file in its folder', '.claude/skills/survey/run.sh', '', 'holds: run.sh'],
])("today's skills: %s shows as a diff", async (_name, path, content, expected) => {
  const machine = await Machine.surveyed();
  machine.write(path, content);
  expect((await replay(machine)).difference).toBeNull();
  expect((await replay(machine, true)).difference?.diff).toContain(expected);
});

test("today's skills: an estimate that came from earlier runs makes no difference", async () => {
  const machine = await Machine.start();
  machine.write(SKILL, SURVEY.replace('{file}?"', '{file} in {estimate} s?"\n    estimate: 500'));
  machine.write('data.csv', 'a,b\n');
  for (const prompt of ['/survey file=data.csv goal=a', 'yes', '/survey goal=b']) await machine.say(prompt);
  const asked = (await machine.events()).filter(({ type }) => type === 'question.asked');
  expect(asked.map(({ data }) => data.text.includes('500 s'))).toEqual([true, false]);
  expect((await replay(machine, true)).difference).toBeNull();
});

test("today's skills: one that is gone is a difference", async () => {
  const machine = await Machine.surveyed();
  rmSync(join(machine.cwd, SKILL));
  expect((await replay(machine, true)).difference?.diff).toContain('No skill survey is found');
});

test("today's skills: an imported session takes them from the caller's directory", async () => {
  const machine = await recordedOtherwise();
  machine.write(SKILL, SURVEY.replace('short', 'brief'));
  expect((await replay(machine, true)).difference?.diff).toContain('+Keep it brief.');
});

test('a turn that a redaction has changed is marked, and not reported as different', async () => {
  const machine = await Machine.surveyed();
  await machine.call('redact', { session: machine.session, text: 'yes' });
  const { text, difference, not_rechecked } = await replay(machine);
  expect([difference, not_rechecked]).toEqual([null, 2]);
  expect(text).toContain('not rechecked: it was decided from text that has been redacted');
});

test('a redaction does not hide an edit to a skill', async () => {
  const machine = await Machine.surveyed();
  await machine.call('redact', { session: machine.session, text: 'gaps' });
  expect(await replay(machine, true)).toMatchObject({ difference: null, text: expect.stringContaining('· redacted') });
  machine.write(SKILL, SURVEY.replace('short', 'long'));
  expect((await replay(machine, true)).difference?.diff).toContain('+Keep it long.');
});

test.each([
  ['"Survey {file}?"', '"ERASE {file}?"', '+and asks: ERASE {file}?'],
  ['default: 2}', 'default: 9}', '+  depth: integer · default 9'],
  ['    confirm:', '      extra: {optional: true}\n    confirm:', '+  extra: string · optional'],
])('an edit to a declaration shows, though no recorded decision turned on %s', async (old, edited, line) => {
  const machine = await Machine.start();
  const path = machine.write('.claude/skills/survey/SKILL.md', SURVEY);
  machine.write('data.csv', 'a\n');
  const session = await machine.say('/survey file=data.csv goal=x depth=1', { options: { yes: true } });
  machine.write(path, SURVEY.replace(old, edited));
  expect((await machine.call('replay', { session, current_skills: true })).result.difference?.diff).toContain(line);
});
