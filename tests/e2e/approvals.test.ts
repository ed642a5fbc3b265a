import { rmSync, symlinkSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { forge, replacing } from '../audit/forge.ts';
import { addFlow, lastRun, signer, standing } from '../support/flows.ts';
import { until } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';

const WAITS = { code: 3 };
const REFUSED = { code: 2 };
const BUILD = { name: 'build', run: 'echo v1 > "$ANNAL_OUTPUT_DIR/plan.txt"; echo build >> trail' };
const SHIP = { name: 'ship', run: 'test ! -f broken && echo "ship $WHO" >> trail' };

async function gated(gate = {}, flow = {}) {
  const world = await testWorld({ api: 'none' });
  addFlow(world, { steps: [BUILD, { name: 'signoff', approve: 'Ship it?', ...gate }, SHIP], ...flow });
  await world.run(['trust']);
  return world;
}

const asked = (world) => until('a question', async () => (await world.json(['inbox']))[0]);

test('the question shows the values, the outputs and what comes next, and other words leave it standing', async () => {
  const world = await gated({}, { params: { env: {} }, on_failure: 'echo undo' });
  const { question, runs } = await world.say('/job env=prod', {
    ...WAITS,
    flags: ['--yes', '--dangerously-skip-permissions'],
  });
  const [{ path, sha256 }] = runs[0].outputs;
  for (const part of ['env = prod', `${sha256}  ${path}`, SHIP.run, 'on_failure: echo undo'])
    expect(question.text).toContain(part);
  expect((await world.say('env=test, what?', WAITS)).question).toEqual(question);
  expect(await world.json(['inbox'])).toMatchObject([{ id: question.id, kind: 'approve', run: runs[0].id }]);
  const [run] = (await world.say('yes')).runs;
  expect([run.phase, standing(run), run.steps[1].approvals]).toMatchObject([
    'done',
    'build done, signoff done, ship done',
    [{ principal: null }],
  ]);
  await world.run(['replay', world.session]);
});

test.each([
  ['an output changes', 'plan.txt', (world, plan) => world.write(plan, 'v2')],
  ['an output goes', 'plan.txt', (_, plan) => rmSync(plan)],
  ['an output appears', 'extra', (world, plan) => world.write(join(dirname(plan), 'extra'), '')],
  ['a link appears among the outputs', 'latest', (_, plan) => symlinkSync('nowhere', join(dirname(plan), 'latest'))],
  ["a script appears in the skill's folder", 'ship.sh', (world) => world.write('.claude/skills/job/ship.sh', '')],
  ['a file that was given changes', 'data.csv', (world) => world.write('data.csv', 'other')],
])('an approval is asked for again if %s', async (_, name, change) => {
  const world = await gated({}, { params: { data: { type: 'file', list: true } } });
  world.write('data.csv', '');
  const first = await world.say('/job data=data.csv', WAITS);
  change(world, first.runs[0].outputs[0].path);
  const again = await world.say('yes', WAITS);
  expect(again.question.text.split('\n')[0]).toMatch(new RegExp(`^Changed since you were asked: \\S+${name}\\.$`));
  expect([world.read('trail'), again.runs[0].steps[1].approvals]).toEqual(['build\n', []]);
  await world.run(['approve', first.question.id], REFUSED);
  await world.say('yes');
  await world.run(['replay', world.session]);
});

test('an output that is a link is covered by what it leads to', async () => {
  const link = { name: 'link', run: 'echo v1 > app; ln -s "$PWD/app" "$ANNAL_OUTPUT_DIR"' };
  const world = await gated({}, { steps: [link, { name: 'signoff', approve: 'Ship it?' }, SHIP] });
  await world.say('/job', WAITS);
  world.write('app', 'v2');
  expect((await world.say('yes', WAITS)).question.text).toMatch(/^Changed since you were asked: \S+app\./);
});

test('a change during the second of two approvals in a row voids the first too', async () => {
  const gates = ['first', 'second'].map((name) => ({ name, approve: 'Ship it?' }));
  const world = await gated({}, { steps: [BUILD, ...gates, SHIP] });
  await world.say('/job', WAITS);
  world.write((await world.say('yes', WAITS)).runs[0].outputs[0].path, 'v2');
  await world.run(['approve', (await asked(world)).id]);
  const [run] = (await world.say('yes', WAITS)).runs;
  expect(standing(run)).toBe('build done, first waiting, second pending, ship pending');
  expect(run.steps.flatMap(({ approvals }) => approvals)).toEqual([]);
  expect((await world.say('yes', WAITS)).question.step).toBe('second');
  await world.say('yes');
  await world.run(['replay', world.session]);
});

test('a redaction voids an approval, since it can change a value', async () => {
  const world = await gated({}, { params: { host: {} } });
  const { question, runs } = await world.say('/job host=db-seven', WAITS);
  await world.run(['approve', question.id]);
  await world.run(['redact', world.session], { stdin: 'seven' });
  expect((await world.run(['resume', runs[0].id], WAITS)).out).toMatch(/been redacted.*host = db-\[redacted\]/s);
  expect(world.read('trail')).toBe('build\n');
  await world.say('yes');
  for (const command of ['verify', 'replay']) await world.run([command, world.session]);
});

test('a value cannot pass for more lines of the question', async () => {
  const world = await gated({ approve: 'Ship {note}?' }, { params: { note: {} } });
  const { text } = (await world.say('/job note="a\nWhat comes next:"', WAITS)).question;
  expect(text.match(/^What comes next:/gm)).toHaveLength(1);
  expect(text).toContain('note = "a\\nWhat comes next:"');
});

test('an approval outlasts a failure of the next step, but no change after that', async () => {
  const world = await gated();
  world.write('broken', '');
  await world.say('/job', WAITS);
  const [{ id, outputs }] = (await world.say('yes', { code: 1 })).runs;
  await world.run(['resume', id], { code: 1 });
  world.write(outputs[0].path, 'v2');
  await world.run(['resume', id], WAITS);
  expect(standing(await lastRun(world))).toBe('build done, signoff waiting, ship pending');
});

test('a change while the next command waits for permission voids the approval too', async () => {
  const world = await gated();
  const { runs } = await world.say('/job', WAITS);
  await world.run(['trust', '--revoke']);
  expect((await world.say('yes', WAITS)).question.kind).toBe('permission');
  world.write(runs[0].outputs[0].path, 'v2');
  expect((await world.say('yes', WAITS)).question.kind).toBe('approve');
  expect(world.read('trail')).toBe('build\n');
});

test('after an approval by command, a yes goes on, and a cancel ends the run', async () => {
  const world = await gated();
  await world.run(['approve', (await world.say('/job', WAITS)).question.id]);
  await world.say('yes', { env: { WHO: 'owner' } });
  await world.run(['approve', (await world.say('/job', WAITS)).question.id]);
  await world.run(['cancel', world.session]);
  expect([(await lastRun(world)).phase, world.read('trail')]).toEqual(['cancelled', 'build\nship owner\nbuild\n']);
});

test('a tool cannot approve, and approve answers no other kind of question', async () => {
  const world = await gated({}, { confirm: 'Sure?' });
  expect((await world.run(['approve', (await world.say('/job', WAITS)).question.id], REFUSED)).err).toContain(
    'kind confirm',
  );
  const { question } = await world.say('yes', WAITS);
  const asTool = { ...REFUSED, env: { ANNAL_SESSION: 'another' } };
  for (const args of [['approve'], ['-p', 'yes', '--answer']])
    expect((await world.run([...args, question.id], asTool)).err).toContain('tool cannot approve');
});

test('past its time the run fails and frees its lock, a late yes is refused, and a resume asks anew', async () => {
  const world = await gated({ expires: '0.3s' }, { lock: 'deploy', on_failure: 'echo undo >> trail' });
  const { question, runs } = await world.say('/job', WAITS);
  await sleep(350);
  expect((await world.run(['-p', '/job', '--wait'], { code: 1 })).err).toContain('in time');
  await world.run(['approve', question.id], REFUSED);
  expect((await world.say('yes', REFUSED)).result).toContain('too late');
  await world.run(['resume', runs[0].id], WAITS);
  expect(world.read('trail')).toBe('build\nbuild\n');
  await world.run(['replay', world.session]);
});

test.each(['runs', 'run'])('%s shows a run as failed once its question has expired', async (command) => {
  const world = await gated({ expires: '0.3s' });
  const [{ id }] = (await world.say('/job', WAITS)).runs;
  await sleep(350);
  expect([await world.json(command === 'run' ? [command, id] : [command])].flat()).toMatchObject([{ phase: 'failed' }]);
});

test('signers must be listed, distinct and not the starter, and verify and replay check what they signed', async () => {
  const world = await gated({ signers: 'approvers', count: 2 });
  const [one, two, own, stranger] = ['one', 'two', `${userInfo().username}@example.com`, 'x'].map((name) =>
    signer(world, name),
  );
  const secondKey = signer(world, 'spare');
  const list = `\uFEFF# who\r\n${[one, two, own].map(({ line }) => line).join('')}${secondKey.line.replace('spare', 'one')}`;
  world.write('.claude/skills/job/approvers', list.replaceAll(/(?<!\r)\n/g, '\r\n'));
  const { question, runs } = await world.say('/job', WAITS);
  const refusal = async (...flags) => (await world.run(['approve', question.id, ...flags], REFUSED)).err;
  expect(await refusal()).toContain('--key');
  expect(await refusal('--key', `${stranger.key}-missing`)).toContain('could not sign');
  world.write('.claude/skills/job/approvers', list + stranger.line);
  expect(await refusal('--key', stranger.key)).toContain('not the signature of a key that this step lists');
  world.write('.claude/skills/job/approvers', list.replaceAll(/(?<!\r)\n/g, '\r\n'));
  expect(await refusal('--key', own.key)).toContain('started this run');
  expect(await world.json(['approve', question.id, '--key', one.key, '--reason', 'FINE'])).toMatchObject({
    missing: 1,
  });
  for (const { key } of [one, secondKey]) expect(await refusal('--key', key)).toContain('already');
  await world.run(['approve', question.id, '--key', two.key]);
  await world.run(['resume', runs[0].id]);
  for (const command of ['verify', 'replay']) await world.run([command, world.session]);

  const exported = (await world.run(['export', world.session])).out;
  for (const edit of [
    replacing('question.asked', 'Ship it?', 'Ship it!'),
    replacing('approval.given', 'FINE', 'GOOD'),
    replacing('approval.given', '"one"', '"x"'),
  ]) {
    const forged = world.write('forged.jsonl', forge(exported, edit));
    const { out, err } = await world.run(['verify', '--file', forged], { code: 1 });
    expect(out + err).toContain('its signature is not');
  }
  await world.run(['redact', world.session], { stdin: 'Ship it?' });
  for (const command of ['verify', 'replay']) await world.run([command, world.session]);
});

test('a rerun of the recorded skill goes by the signers of today', async () => {
  const world = await gated({ signers: 'approvers' });
  const [gone, current] = ['gone', 'current'].map((name) => signer(world, name));
  world.write('.claude/skills/job/approvers', gone.line);
  const { runs } = await world.say('/job', WAITS);
  await world.say('no');
  world.write('.claude/skills/job/approvers', current.line);
  addFlow(world, { steps: [BUILD] });
  await world.run(['rerun', runs[0].id, '--yes'], WAITS);
  const { id } = await asked(world);
  await world.run(['approve', id, '--key', gone.key], REFUSED);
  await world.run(['approve', id, '--key', current.key]);
});

test('--wait outlasts the daemon, and goes on in its own environment', async () => {
  const world = await gated();
  const waiting = world.start(['-p', '/job', '--wait'], { env: { WHO: 'owner' } });
  const { id } = await asked(world);
  await until('the notice', () => waiting.err.includes(`annal approve ${id}`));
  await world.killDaemon();
  await world.run(['approve', id], { env: { WHO: 'approver' } });
  expect([(await waiting.done).code, world.read('trail')]).toEqual([0, 'build\nship owner\n']);
});

test('--wait follows answers that others type, and ends as they say', async () => {
  const world = await gated({}, { confirm: 'Sure?' });
  for (const [last, code, said] of [
    [['-p', 'yes', '--answer'], 0, 'ship: done'],
    [['-p', 'no', '--answer'], 1, 'rejected'],
    [['reject', '--reason', 'NOT-NOW'], 1, 'NOT-NOW'],
  ]) {
    const waiting = world.start(['-p', '/job', '--wait', '--output-format', 'json']);
    await world.run(['-p', 'yes', '--answer', (await asked(world)).id], WAITS);
    await world.run([...last, (await asked(world)).id]);
    await waiting.done;
    expect([waiting.code, JSON.parse(waiting.out).runs[0].phase]).toEqual([code, code ? 'cancelled' : 'done']);
    expect(waiting.err).toContain(said);
  }
});

test('Ctrl-C leaves a wait with its question open, and a cancel ends it', async () => {
  const world = await gated();
  const waiting = world.start(['-p', '/job', '--wait']);
  await until('the notice', () => waiting.err.includes('annal approve'));
  waiting.child.kill('SIGINT');
  expect((await waiting.done).code).toBe(130);
  const { run, session_id } = await asked(world);
  const again = world.start(['resume', run, '--wait']);
  await until('the notice', () => again.err.includes('annal approve'));
  await world.run(['cancel', session_id]);
  expect((await again.done).code).toBe(130);
});

test('the inbox is followed with a line for each question', async () => {
  const world = await gated({}, { confirm: 'Sure?' });
  await world.say('/job', WAITS);
  const following = world.start(['inbox', '--follow', '--json']);
  await until('the open one', () => following.out.includes('confirm'));
  const { runs } = await world.say('yes', WAITS);
  await until('the new one', () => following.out.includes('"approve"'));
  expect(following.out.trim().split('\n').map(JSON.parse)).toMatchObject(
    ['confirm', 'approve'].map((kind) => ({ kind, run: runs[0].id })),
  );
});

test('a lock is waited for, freed by cancel and delete, and taken again by a resume', async () => {
  const world = await gated({}, { lock: 'deploy' });
  const holder = await world.say('/job', WAITS);
  const second = JSON.parse((await world.run(['-p', '/job', '--output-format', 'json'], { code: 1 })).out);
  expect([second.result.includes(holder.runs[0].id), standing(second.runs[0])]).toEqual([
    true,
    'build pending, signoff pending, ship pending',
  ]);
  await world.run(['resume', second.runs[0].id], { code: 1 });
  await world.run(['cancel', world.session]);
  await world.run(['resume', second.runs[0].id], WAITS);
  const third = world.start(['-p', '/job', '--wait']);
  await until('the notice', () => third.err.includes(second.runs[0].id));
  expect(world.read('trail')).toBe('build\nbuild\n');
  await world.run(['delete', second.session_id, '--yes']);
  await until('the third run', () => third.err.includes('annal approve'));
});

test('a fork and an import hold no lock and no approval', async () => {
  const world = await gated({}, { lock: 'deploy' });
  const { question, runs } = await world.say('/job', WAITS);
  await world.run(['approve', question.id]);
  await world.say('yes', { flags: ['--fork-session', '--model', 'echo'] });
  expect((await lastRun(world)).phase).toBe('executing');
  await world.say('/job', { flags: ['--fork-session'], code: 1 });
  const exported = world.write('x.jsonl', (await world.run(['export', world.session])).out);
  const elsewhere = { env: { ANNAL_HOME: join(world.root, 'other') } };
  await world.run(['import', exported], elsewhere);
  await world.run(['resume', runs[0].id], { ...elsewhere, ...REFUSED });
  await world.run(['trust'], elsewhere);
  await world.run(['-p', '/job'], { ...elsewhere, ...WAITS });
  expect(world.read('trail')).toBe('build\nbuild\n');
});
