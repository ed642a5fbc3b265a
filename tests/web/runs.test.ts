import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Client } from '../../client/connection/client.ts';
import { CHROMIUM } from '../support/chromium.ts';
import { addFlow, lastRun } from '../support/flows.ts';
import { agent, BYPASS, call } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';
import { expectAccessible, openPage } from './browser.ts';

const HOSTILE = '<img src=x onerror=alert(1)>';
const PRICED = ['--model', 'claude-sonnet-4-5'];

const soon = (read) => expect.poll(read, { timeout: 15_000 });
const section = (page, name) => page.getByRole('region', { name, exact: true });
const press = (within, name) => within.getByRole('button', { name, exact: true }).click();
const unfold = (within, title) => within.locator('summary', { hasText: title }).first().click();
const go = (page, path) => page.goto(new URL(path, page.url()).href);

async function downloaded(page, trigger) {
  const [download] = await Promise.all([page.waitForEvent('download'), trigger.click()]);
  return buffer(await download.createReadStream());
}

test("the daemon gives a run's prompt from far back, its day in a time zone, and only a request by seq", async () => {
  const world = await testWorld();
  world.skill('job', 'Do it.');
  const look = call('Read', { file_path: world.write('a.txt', 'a') });
  world.model.script(...Array(20).fill(look), call('Skill', { skill: 'job' }), 'done');
  await world.say('look around first', { flags: BYPASS });
  const { id: run, started } = await lastRun(world);
  const client = new Client({ cwd: world.cwd, env: world.env }, { isGuest: true });
  onTestFinished(() => client.close());

  const events = [];
  await client.request('run.log', { run }, ({ event }) => events.push(event));
  expect([events[0].data.text, events[1].type, events.at(-1).type]).toEqual([
    'look around first',
    'run.started',
    'run.ended',
  ]);
  const { session } = world;
  await expect(client.request('request', { session, seq: events[1].seq })).rejects.toThrow('is no model request');

  for (const [time_zone, hours] of [
    ['Pacific/Kiritimati', 14],
    ['Pacific/Pago_Pago', -11],
  ]) {
    const day = new Date(Date.parse(started) + hours * 3_600_000).toISOString().slice(0, 10);
    expect(await client.request('runs.stats', { time_zone })).toMatchObject([{ days: [{ day, runs: 1, failed: 0 }] }]);
  }
  await expect(client.request('runs.stats', { time_zone: 'Mars' })).rejects.toThrow('there is no time zone "Mars"');
});

describe.skipIf(!CHROMIUM)('runs in the browser', { timeout: 90_000 }, () => {
  test('the list is live, filters by its address, counts a shared request once, and leads to a comparison', async () => {
    const world = await testWorld();
    const page = await openPage(world, '/runs');
    await page.getByText('No runs yet').waitFor();

    const flow = { params: { goal: { type: 'string' } } };
    addFlow(world, flow, { body: 'Look for $goal.' });
    world.write('.claude/skills/job/notes.txt', 'one\n');
    for (const name of ['apple', 'grape']) world.skill(name, 'Do it.');
    world.model.otherwise = { text: 'ok', usage: { input: 1_000_000, output: 0 } };
    const say = (text, code = 0) => world.run(['-p', text, '--yes', ...PRICED], { code });
    await say('/apple /grape');
    await say(`/job goal="${HOSTILE}"`);
    const first = await lastRun(world);
    addFlow(world, flow, { body: 'Hunt for $goal.' });
    world.write('.claude/skills/job/notes.txt', 'two\n');
    world.model.script({ status: 400, error: 'out of luck' });
    await say('/job goal=trend', 1);
    const second = await lastRun(world);

    const rows = page.getByRole('table', { name: 'Runs' }).locator('tbody tr');
    await soon(() => rows.count()).toBe(4);
    expect(await rows.nth(1).innerText()).toContain(HOSTILE);
    await page.getByRole('button', { name: 'Failures 1 25% of runs' }).waitFor();
    await page.getByRole('button', { name: `Cost $${(2 * first.total_cost_usd).toFixed(2)}` }).click();
    await unfold(page, 'As a table');
    await page
      .locator('.run-figures')
      .getByText(`$${(first.total_cost_usd / 2).toFixed(2)}`)
      .first()
      .waitFor();
    await expectAccessible(page);

    await page.getByLabel('Skill', { exact: true }).selectOption('job');
    await page.getByLabel('Value').fill('goal=trend');
    await soon(() => rows.count()).toBe(1);
    await page.reload();
    await soon(() => rows.count()).toBe(1);
    await page.getByLabel('Phase').selectOption('done');
    await page.getByText('No run matches').waitFor();
    await go(page, '/runs?period=soon');
    await page.getByText('"soon" is no period').waitFor();
    await press(page, 'Clear');

    for (const { id } of [first, second]) await page.getByLabel(`Compare run ${id.slice(0, 8)}`).check();
    await press(page, 'Compare');
    expect(page.url()).toContain(`/runs/${first.id}/against/${second.id}`);
    await soon(() => section(page, 'Skill files').innerText()).toMatch(/-Look for.*\+Hunt for.*-one.*\+two/s);
    expect(await section(page, 'Values').innerText()).toMatch(/≠\s*goal\s+<img.*trend/s);
    expect(await section(page, 'Outcome').innerText()).toMatch(/Skill.*done\s+failed.*out of luck/s);
    await expectAccessible(page);
    await press(page, 'Only differences');
    expect(await section(page, 'Outcome').innerText()).not.toContain('Skill');
  });

  test("a run's page has all that was recorded, checks it, and resumes a run that failed", async () => {
    const world = await testWorld();
    const connections = [];
    const host = createServer((socket) => connections.push(socket.destroy())).listen(0, '127.0.0.1');
    onTestFinished(() => void host.close());
    await once(host, 'listening');
    const far = `http://127.0.0.1:${host.address().port}`;
    const leads = `<LINK rel=preconnect href=${far}><iframe/src=${far}></iframe><a href=${far}>framed</a>`;
    const make = `cd "$ANNAL_OUTPUT_DIR"; echo '**bold** ${HOSTILE}' > a.md; echo '${leads}<script>document.body.remove()</script>' > b.html`;
    const steps = [
      { name: 'make', run: make },
      { name: 'notes', prompt: 'Describe $env.' },
      { name: 'signoff', approve: 'Ship it?' },
      { name: 'ship', run: 'test -e ready' },
    ];
    addFlow(world, { params: { env: { enum: ['test', 'prod'], default: 'test' } }, confirm: 'Go?', steps });
    world.write('.claude/skills/job/notes.txt', 'as it was');
    await world.run(['trust']);
    await world.say('an earlier turn');
    await world.say('/job env=prod', { code: 3 });
    const { question } = await world.say('yes', { code: 3 });
    await world.run(['approve', question.id, '--reason', HOSTILE]);
    await world.run(['resume', question.run], { code: 1 });
    await world.say('a turn in between');
    const run = await lastRun(world);

    const auditor = await openPage(world, `/runs/${run.id}`, ['--read-only']);
    await auditor.getByText('Why it failed').waitFor();
    expect(await auditor.getByRole('button', { name: 'Resume' }).count()).toBe(0);

    const page = await openPage(world, `/runs/${run.id}`);
    expect(await section(page, 'Timeline').innerText()).toMatch(/confirming.*executing.*make\s+done.*ship\s+failed/s);
    expect(await section(page, 'Values').innerText()).toMatch(/env\s+prod\s+message #\d+\s+test default/);
    expect(await section(page, 'Consent and approvals').innerText()).toMatch(/onfirmed by.*signoff approved by.*<img/s);
    await unfold(page, 'notes.txt');
    await page.getByText('as it was', { exact: true }).waitFor();

    const outputs = section(page, 'Outputs');
    for (const name of ['a.md', 'b.html']) await unfold(outputs, name);
    await outputs.locator('strong', { hasText: 'bold' }).waitFor();
    await outputs.frameLocator('iframe').getByText('framed').click();
    expect(String(await downloaded(page, outputs.getByLabel('Download a.md')))).toBe(`**bold** ${HOSTILE}\n`);

    const requests = section(page, 'Requests');
    await unfold(requests, 'Request 1');
    await requests.locator('pre', { hasText: 'Describe prod.' }).waitFor();
    const sent = await downloaded(page, requests.getByRole('button', { name: 'Download' }));
    expect(String(sent)).toBe((await world.run(['request', world.session, '2'])).out);
    expect(await requests.innerText()).toContain(createHash('sha256').update(sent).digest('hex'));

    await press(page, 'Verify');
    await page.getByText('and 2 outputs are as recorded').waitFor();
    await press(page, 'Replay');
    await page.getByText('Replay matches', { exact: true }).waitFor();
    expect(connections).toEqual([]);
    await expectAccessible(page);

    world.write('ready', '');
    await unfold(section(page, 'Events'), 'Call');
    await press(page, 'Resume');
    await soon(() => section(page, 'Timeline').innerText()).toMatch(/ship\s+done run · 2 attempts/);
    const events = await section(page, 'Events').innerText();
    expect(events).toContain('/job env=prod');
    expect(await section(page, 'Events').locator('details[open]').count()).toBe(1);
    expect(events).not.toMatch(/an earlier turn|a turn in between/);

    writeFileSync(run.outputs[0].path, 'changed');
    await press(page, 'Verify');
    await page.getByText('Does not verify: 1 fault').waitFor();
    await page.reload();
    await unfold(outputs, 'a.md');
    await outputs.getByText('is not on this machine as it was recorded').waitFor();
  });

  test("a subagent's run opens, and so does a fork's copy of a run whose session is gone", async () => {
    const world = await testWorld();
    for (const name of ['outer', 'inner']) world.skill(name, `The ${name} body.`);
    world.model.script(agent('help'), call('Skill', { skill: 'inner' }), 'helped', 'done');
    await world.say('/outer', { flags: BYPASS });
    const [inner, outer] = await world.json(['runs']);

    const page = await openPage(world, `/runs/${inner.id}`);
    await page.getByText(`in a subagent of session ${world.session.slice(0, 8)}`).waitFor();
    await press(page, 'Verify');
    await page.getByText('and 1 subagent are as recorded').waitFor();

    await world.say('go on', { flags: ['--fork-session'] });
    await world.run(['delete', world.session, '--yes']);
    await go(page, `/runs/${outer.id}`);
    await page.getByText('copied by a fork').waitFor();
    const requests = section(page, 'Requests');
    await unfold(requests, 'Subagent');
    await unfold(requests.locator('details details').last(), 'Request 2');
    await soon(() => requests.innerText()).toContain('The inner body.');

    await go(page, '/runs/0123');
    await page.getByText('There is no run "0123"').waitFor();
    await expectAccessible(page);
  });
});
