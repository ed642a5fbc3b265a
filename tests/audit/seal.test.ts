import { readdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { ParamsOf } from '../../shared/protocol/methods.ts';
import { sign } from '../../shared/signatures.ts';
import { signedText } from '../../shared/steps.ts';
import { signer } from '../support/flows.ts';
import { testWorld } from '../support/test-world.ts';
import { forge, replacing } from './forge.ts';
import { BYPASS, Machine } from './machine.ts';

const AGENT = { calls: [{ name: 'Agent', input: { description: 'a job', prompt: 'work' } }] };

async function sealed({ withSubagent = false } = {}) {
  const machine = await Machine.start();
  if (withSubagent) machine.model.script(AGENT, 'below', 'above');
  const id = await machine.say('the word is xq7w9zk', BYPASS);
  const early = await machine.export();
  await machine.say('more');
  const seal = (await machine.call('seal', {})).result;
  const verify = async (more: ParamsOf<'verify'> = {}) => (await machine.call('verify', { seal, ...more })).result;
  const faults = async (more?: ParamsOf<'verify'>) =>
    (await verify(more)).flatMap((one) => one.faults.map(({ message }) => message)).join('\n');
  return { machine, id, early, seal, verify, faults, remove: () => machine.call('delete', { session: id }) };
}

test('a seal covers subagents, and holds as sessions grow, fork and begin', async () => {
  const { machine, id, seal, verify } = await sealed({ withSubagent: true });
  await machine.say('later');
  const fork = await machine.say('aside', { target: { fork: true } });
  const results = await verify();
  expect(seal.sessions).toHaveLength(2);
  expect(results.map(({ ok }) => ok)).toEqual([true, true]);
  expect(results.find(({ session_id }) => session_id === id)).toMatchObject({
    sealed: seal.sessions.find((one) => one.id === id)?.count,
    subagents: [{ sealed: seal.sessions.find((one) => one.id !== id)?.count }],
  });
  expect(await verify({ session: fork })).toMatchObject([{ faults: [{ message: 'it is not in the seal' }] }]);
});

test.each([false, true])('a session that is not kept is in no seal, nor is its subagent (fork: %s)', async (fork) => {
  const { machine, seal } = await sealed();
  const gate = { open: () => {} };
  machine.model.script(AGENT, { text: 'below', hold: new Promise<void>((resolve) => (gate.open = resolve)) }, 'above');
  const target = fork ? { fork } : { resume: undefined };
  const turn = machine.say('go', { target, options: { ...BYPASS.options, ephemeral: true } });
  await expect.poll(() => machine.model.requests.length, { timeout: 30_000 }).toBe(4);
  const during = (await machine.call('seal', {})).result;
  gate.open();
  await turn;
  expect(during.sessions).toEqual(seal.sessions);
});

test('a session that was shortened, or taken out with no tombstone, fails', async () => {
  const { machine, id, faults } = await sealed();
  machine.tamper('DELETE FROM events WHERE seq > 5; UPDATE sessions SET last_seq = 5');
  expect(await faults({ seal: undefined })).toBe('');
  expect(await faults()).toContain('ends at event 5, so it was shortened');
  machine.tamper('DELETE FROM events');
  for (const session of [undefined, id])
    expect(await faults({ session, allow_deleted: true })).toMatch(/^it was sealed and is gone, with no tombstone.*$/);
});

test('a redaction since the seal fails unless it is allowed, and one before it does not', async () => {
  const { machine, id, faults } = await sealed();
  await machine.call('redact', { session: id, text: 'xq7w9zk' });
  expect(await faults()).toContain('redacted after it was sealed');
  expect(await faults({ allow_redacted: true })).toBe('');
  expect(await faults({ seal: (await machine.call('seal', {})).result })).toBe('');
});

test('a deleted tree is told with who and when, and can be allowed', async () => {
  const { id, verify, faults, remove } = await sealed({ withSubagent: true });
  await remove();
  const told = { ok: false, deleted: { user: expect.any(String), time: expect.any(String) } };
  expect(await verify()).toMatchObject([told, told]);
  expect(await verify({ session: id.slice(0, 8) })).toMatchObject([{ ...told, session_id: id }]);
  expect(await faults({ allow_deleted: true })).toBe('');
});

test.each([
  ['count = count - 1', 'shortened first'],
  ['count = count + 1', 'contradicts the seal'],
  [`head = '${'0'.repeat(64)}'`, 'contradicts the seal'],
  ["time = '2001-01-01T00:00:00.000Z'", 'no tombstone'],
  ["person = '{'", 'no tombstone'],
])('a tombstone with %s excuses nothing', async (change, cause) => {
  const { machine, faults, remove } = await sealed();
  await remove();
  machine.tamper(`UPDATE tombstones SET ${change}`);
  expect(await faults({ allow_deleted: true })).toContain(cause);
});

test('a deleted session that is imported again is held to the seal', async () => {
  const { machine, early, faults, remove } = await sealed();
  const whole = await machine.export();
  for (const [exported, cause] of [
    [early, /shortened.*\nit was deleted by .*, and then put back$/],
    [forge(whole, replacing('model.responded', '"text":"', '"text":"not ')), /rewritten/],
    [whole, /^$/],
  ] as const) {
    await remove();
    await machine.import(exported);
    expect(await faults({ allow_deleted: true })).toMatch(cause);
    expect(await faults({ file: machine.write('copy.jsonl', exported) })).toMatch(
      exported === whole ? /^$/ : /sealed head/,
    );
  }
});

test("a new session under a deleted one's id does not stand in for it", async () => {
  const { machine, id, verify, faults, remove } = await sealed();
  await remove();
  await machine.say('anew', { target: { resume: undefined, id } });
  expect(await verify()).toMatchObject([{ ok: true }, { ok: false, deleted: { session_id: id } }]);
  expect(await faults({ allow_deleted: true })).toBe('');
});

test('the files of a seal are whole or absent, and only a listed key over the same bytes passes', async () => {
  const world = await testWorld();
  await world.say('hello', { flags: ['-n', 'private-name'] });
  const [auditor, stranger] = [signer(world, 'auditor'), signer(world, 'stranger')];
  await world.run(['seal', 'seal.txt', '--key', 'no-key'], { code: 2 });
  expect((await world.run(['seal', 'no/seal.txt', '--key', auditor.key], { code: 2 })).err).toContain('cannot write');
  expect((await world.run(['seal', 'n'.repeat(252), '--key', auditor.key], { code: 2 })).err).toContain('cannot write');
  expect(readdirSync(world.cwd)).toEqual(['.git']);
  await world.run(['seal', 'seal.txt', '--key', auditor.key]);
  const text = world.read('seal.txt');
  expect(text).toMatch(new RegExp(`^annal-seal 1\ntime \\S+\n${world.session} \\d+ [0-9a-f]{64}\n$`));
  expect((await world.run(['seal', 'seal.txt', '--key', stranger.key], { code: 2 })).err).toContain('already exists');

  const verify = (code: number, signers = `\uFEFF# ours\r\n${auditor.line.trim()}\r\n`) =>
    world.run(['verify', '--seal', 'seal.txt', '--signers', world.write('signers', signers)], { code });
  expect((await verify(0)).out).toContain('signed by auditor (SHA256:');
  expect((await verify(1, stranger.line)).err).toContain('not signed by a key');
  const forGit = auditor.line.replace('auditor', '"Git only" namespaces="git"');
  expect((await verify(1, forGit)).err).toContain('not signed by a key');
  expect((await verify(0, `${forGit}!other,${auditor.line}`)).out).toContain('auditor (SHA256:');
  for (const [saved, cause] of [
    [text.replaceAll('\n', '\r\n'), 'saved again'],
    [Buffer.from(`\uFEFF${text}`, 'utf16le'), 'saved again'],
    [text.replace(/.*\n$/, ''), 'was changed'],
  ] as const) {
    world.write('seal.txt', saved);
    expect((await verify(1)).err).toContain(cause);
  }
  const approval = signedText({ id: 'cccc000000000001', text }, null);
  world.write('seal.txt', approval);
  const signature = world.write('seal.txt.sig', sign(approval, auditor.key));
  expect((await verify(1)).err).toContain('is not a seal');
  rmSync(signature);
  expect((await verify(1)).err).toContain('has no signature');
});
