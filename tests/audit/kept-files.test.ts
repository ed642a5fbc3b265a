import { chmodSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addFlow, lastRun } from '../support/flows.ts';
import { MODEL_KEY } from '../support/model-server.ts';
import { BYPASS, bash } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

const FOLDER = '.claude/skills/job';
const SKILL_DIR = `$\{CLAUDE_SKILL_DIR}`;

/** A trusted skill that has run once, whose script says what `word.txt` beside it holds. */
async function ranOnce(body = `!\`${SKILL_DIR}/run.sh\``, files = {}) {
  const world = await testWorld();
  world.skill('job', body, `allowed-tools: Bash(${SKILL_DIR}/run.sh), Bash(sh *)`);
  world.write(`${FOLDER}/run.sh`, '#!/bin/sh\ncat "$(dirname "$0")/data/word.txt"\n', 0o755);
  for (const [name, content] of Object.entries({ 'data/word.txt': 'THEN', ...files }))
    world.write(`${FOLDER}/${name}`, content);
  await world.run(['trust']);
  await world.say('/job');
  const { id } = await lastRun(world);
  const file = (name, options?) => world.run(['run', id, '--file', name], options);
  return { world, id, file, said: () => world.model.last.said.join() };
}

test('a rerun, and a rerun of that, execute the recorded files with their grants, even once the skill is gone', async () => {
  const { world, id, file, said } = await ranOnce();
  await world.run(['rerun', id]);
  expect((await lastRun(world)).path).toBe(join(world.cwd, FOLDER, 'SKILL.md'));
  world.write(`${FOLDER}/data/word.txt`, 'NOW');
  expect((await world.run(['rerun', id])).err).toContain('the recorded files');
  expect(said()).toContain('THEN');
  const again = await lastRun(world);
  await world.run(['rerun', id, '--current-skills']);
  expect(said()).toContain('NOW');

  rmSync(join(world.cwd, FOLDER), { recursive: true });
  await world.run(['rerun', again.id, '--sandbox']);
  expect([said(), (await file('./data/word.txt')).out]).toEqual([expect.stringContaining('THEN'), 'THEN']);
  await world.run(['replay', again.session_id]);
  expect((await file('data/ward.txt', { code: 2 })).err).toContain('Did you mean data/word.txt?');
});

test('credentials and what is past the limit are not stored, and a rerun asks before it takes another', async () => {
  const files = {
    'api.key': 'PRIVATE-1',
    'large.bin': Buffer.alloc(21 * 1024 * 1024),
    'config.txt': `key ${MODEL_KEY}`,
  };
  const { world, id, file, said } = await ranOnce(undefined, files);
  for (const name of ['api.key', 'large.bin']) expect((await file(name, { code: 2 })).err).toContain('only the hash');
  expect(await file('config.txt')).toMatchObject({
    out: expect.not.stringContaining(MODEL_KEY),
    err: expect.stringContaining('masked'),
  });

  world.write(`${FOLDER}/data/word.txt`, 'NOW');
  await world.run(['rerun', id]);
  world.write(`${FOLDER}/api.key`, 'PRIVATE-2');
  expect((await world.run(['rerun', id], { code: 2 })).err).toMatch(/record: api\.key\n.*--yes/s);
  await world.run(['rerun', id, '--yes']);
  expect(said()).toContain('THEN');
});

test.each([`${FOLDER}/run.sh`, `"${SKILL_DIR}"/../job/run.sh`])(
  'a skill that runs %s is rerun in place, with a yes',
  async (script) => {
    const { world, id, said } = await ranOnce(`!\`sh ${script}\``);
    world.write(`${FOLDER}/data/word.txt`, 'NOW');
    expect((await world.run(['rerun', id], { code: 2 })).err).toContain('data/word.txt');
    expect(await world.json(['sessions'])).toHaveLength(1);
    expect((await world.run(['rerun', id, '--yes'])).err).not.toContain('the recorded files');
    expect(said()).toContain('NOW');
  },
);

test("a way back to today's folder, by a plugin's root or in a script, is not taken in silence", async () => {
  const world = await testWorld();
  const flags = ['--plugin-dir', '../kit', ...BYPASS];
  world.write('../kit/.claude-plugin/plugin.json', '{"name": "kit", "skills": "./job"}');
  const script = `sh "$\{CLAUDE_PLUGIN_ROOT}/job/run.sh"`;
  for (const [body, code] of [
    [`!\`${script}\``, 2],
    ['Go.', 0],
  ] as const) {
    world.write('../kit/job/SKILL.md', body);
    world.write('../kit/job/outer.sh', script);
    world.write('../kit/job/run.sh', 'echo THEN');
    const { runs } = await world.say('/kit:job', { flags });
    world.write('../kit/job/run.sh', 'echo NOW');
    const { err } = await world.run(['rerun', runs[0].id, ...flags], { code });
    expect(err).toContain(code ? 'record: run.sh' : "today's: outer.sh");
  }
});

test('a copy has links for what is not stored, and neither a run nor a rerun stores what is denied or linked to', async () => {
  const world = await testWorld();
  const flags = [...BYPASS, '--disallowed-tools', `Read(${FOLDER}/denied)`];
  world.skill('job', `!\`${SKILL_DIR}/run.sh\``);
  const script = world.write(
    `${FOLDER}/run.sh`,
    '#!/bin/sh\ncd "$(dirname "$0")"; cat alias node_modules/m out/o denied; ls added; true',
    0o755,
  );
  for (const [name, text] of Object.entries({
    word: 'THEN ',
    'node_modules/m': 'M ',
    '../../../private/o': 'O ',
    denied: 'D',
  }))
    world.write(`${FOLDER}/${name}`, text);
  symlinkSync('word', join(world.cwd, FOLDER, 'alias'));
  symlinkSync('../../../private', join(world.cwd, FOLDER, 'out'));
  await world.say('/job', { flags });
  const change = [
    () => chmodSync(script, 0o644),
    () => ['word', 'added'].map((name) => world.write(`${FOLDER}/${name}`, 'NOW')),
  ];
  for (const make of change) {
    make();
    await world.run(['rerun', (await lastRun(world)).id, ...flags]);
    expect(world.model.last.said.join()).toMatch(/THEN M O D.*No such file/s);
  }
  for (const { id } of await world.json<{ id: string }[]>(['runs']))
    for (const name of ['out/o', 'denied'])
      expect((await world.run(['run', id, '--file', name], { code: 2 })).err).toContain('only the hash');
});

test('a fork of a rerun that waits has its copy too, in the sandbox', async () => {
  const world = await testWorld();
  addFlow(world, { confirm: 'Sure?' }, { body: `!\`sh ${SKILL_DIR}/run.sh\`` });
  world.write(`${FOLDER}/run.sh`, 'echo THEN');
  await world.say('/job', { code: 3 });
  world.write(`${FOLDER}/run.sh`, 'echo NOW');
  await world.run(['rerun', (await lastRun(world)).id], { code: 3 });
  const { session_id } = await lastRun(world);
  await world.run(['-p', 'yes', '-r', session_id, '--fork-session', '--sandbox', ...BYPASS], { code: 3 });
  await world.run(['-r', (await lastRun(world)).session_id, '-p', 'yes', '--sandbox', ...BYPASS]);
  expect(world.model.last.said.join()).toContain('THEN');
});

test('an export carries them, and its scripts get no grant from an installed skill that looks the same', async () => {
  const { world, id, file, said } = await ranOnce();
  const path = world.write(join(world.root, 'job.jsonl'), (await world.run(['export', world.session])).out);
  const env = { ANNAL_HOME: join(world.root, 'other') };
  world.write(`${FOLDER}/data/word.txt`, 'NOW');
  for (const args of [['trust'], ['import', path]]) await world.run(args, { env });
  expect((await file('data/word.txt', { env })).out).toBe('THEN');
  await world.run(['rerun', id], { env, code: 3 });
  await world.run(['-c', '-p', 'yes'], { env });
  expect(said()).toContain('THEN');
});

test('a script that is changed before the yes, or during the run, is on record as it ran', async () => {
  const world = await testWorld();
  addFlow(world, { confirm: 'Sure?' });
  const script = world.write(`${FOLDER}/run.sh`, 'FIRST');
  await world.say('/job', { code: 3 });
  world.write(script, 'SECOND');
  await world.say('yes', { code: 3 });
  world.model.script(bash(`printf THIRD > ${FOLDER}/new.sh`));
  await world.say('yes', { flags: BYPASS });
  const { id } = await lastRun(world);
  expect((await world.run(['run', id, '--file', script])).out).toBe('SECOND');
  expect(await world.run(['run', id, '--file', 'new.sh'])).toMatchObject({
    out: 'THIRD',
    err: expect.stringContaining('changed during'),
  });
});

test('redact reaches a stored file, and the record still verifies', async () => {
  const secret = 'hunter2hunter2secret';
  const { world, id, file } = await ranOnce(undefined, { 'notes.md': `use ${secret}` });
  await world.run(['redact', world.session], { stdin: secret });
  expect((await file('notes.md')).out).not.toContain(secret);
  for (const args of [['verify'], ['replay', world.session], ['rerun', id]]) await world.run(args);
});
