import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/chromium.ts';
import { addFlow, lastRun, signer, standing } from '../support/flows.ts';
import { until } from '../support/program.ts';
import { bash, call } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';
import { expectAccessible, openPage } from './browser.ts';

const click = (page, name) => page.getByRole('button', { name, exact: true }).click();

describe.skipIf(!CHROMIUM)('the inbox and skills, in Chromium', () => {
  test("a flow is started from its skill's form, filled in, confirmed and approved", async () => {
    const world = await testWorld();
    const params = {
      goal: { type: 'string' },
      data: { type: 'file' },
      env: { enum: ['test', 'prod'], default: 'test' },
    };
    const steps = [
      { name: 'ok', approve: 'Ship {goal}?' },
      { name: 'write', prompt: 'Write it.' },
    ];
    addFlow(world, { params, confirm: 'Go on with {goal}?', steps });
    world.skill('broken', '', 'metadata: [');
    world.write('.agents/plugins/kit/.claude-plugin/plugin.json', '{');
    const page = await openPage(world, '/skills');
    await page.getByRole('status').getByText('plugin.json').waitFor();
    await page.getByText('1 problem').waitFor();
    await expectAccessible(page);
    await click(page, 'Dismiss');
    await page.getByRole('link', { name: '/job' }).click();
    await page.getByLabel('goal').fill('a "quoted" x=1 goal');
    await page.getByLabel('data', { exact: true }).fill('nowhere.csv');
    await expectAccessible(page);
    await click(page, 'Start');
    await page.waitForURL(/sessions/);
    await page.getByRole('link', { name: /Inbox/ }).click();
    await page.getByText('from default').waitFor();
    await page.locator('small', { hasText: 'nowhere.csv' }).waitFor();
    await expectAccessible(page);
    await page
      .getByLabel('Upload data')
      .setInputFiles({ name: 'd.csv', mimeType: 'text/csv', buffer: Buffer.from('a') });
    await until('the upload', async () =>
      (await page.getByLabel('data', { exact: true }).inputValue()).endsWith('d.csv'),
    );
    await click(page, 'Send values');
    await page.getByText('Go on with a "quoted" x=1 goal?').waitFor();
    await click(page, 'Yes');
    await page.getByLabel('Reason').fill('looks right');
    await click(page, 'Approve and go on');
    await page.getByText('Nothing is waiting').waitFor();
    await until('the run', async () => (await lastRun(world)).phase === 'done');
    expect(await lastRun(world)).toMatchObject({
      params: { env: { source: 'default' } },
      steps: [{ approvals: [{ reason: 'looks right' }] }, { status: 'done' }],
    });
  });

  test('each kind of question is answered, a signed one shows its command, and one answered elsewhere goes', async () => {
    const world = await testWorld();
    addFlow(world, { steps: [{ name: 'ok', approve: 'Ship?', signers: 'approvers' }] });
    world.write('.claude/skills/job/approvers', signer(world, 'lead').line);
    const questions = [{ question: 'Which?', options: [{ label: 'Left' }, { label: 'Right' }] }];
    world.model.script(bash('touch x \u202e'), call('AskUserQuestion', { questions }), bash('touch elsewhere'));
    for (const text of ['one', 'two', 'three', '/job']) await world.run(['-p', text], { code: 3 });
    const [, , third, signed] = await world.json(['inbox']);
    const page = await openPage(world, '/inbox');
    await page.getByText(`annal approve ${signed.id} --key`).waitFor();
    await page.getByText('touch x \\u202e').first().waitFor();
    await expectAccessible(page);
    await page.getByLabel('Reason').fill('too');
    await world.run(['-p', 'no', '--answer', third.id]);
    await page.getByRole('link', { name: 'three' }).waitFor({ state: 'detached' });
    await page.keyboard.type(' soon');
    expect(await page.getByLabel('Reason').inputValue()).toBe('too soon');
    await page.getByLabel('Right').check();
    await click(page, 'Answer');
    await until('the choice', () => world.model.last.raw.includes('answered: Right'));
    await page.getByLabel('Why not').fill('NOT-NOW');
    await page.getByRole('button', { name: 'Reject' }).first().click();
    await until('the reason', () => world.model.last.raw.includes('NOT-NOW'));
    await page.getByRole('button', { name: 'Reject' }).last().click();
    await page.getByText('Nothing is waiting').waitFor();
    expect((await lastRun(world)).phase).not.toBe('done');
  });

  test('a yes goes only to what is on screen, and a step that was cut short can be skipped', async () => {
    const world = await testWorld();
    const steps = [
      { name: 'a', run: 'touch started; sleep 60' },
      { name: 'b', run: 'true' },
    ];
    addFlow(world, { params: { env: { enum: ['test', 'prod'] } }, confirm: 'To {env}?', steps });
    world.model.script(bash('touch one'), bash('touch two'));
    await world.say('go', { code: 3 });
    const page = await openPage(world, `/sessions/${world.session}`);
    await page.getByLabel('Prompt').fill('yes');
    await world.say('no', { code: 3 });
    await page.getByText('touch two').first().waitFor();
    await page.getByLabel('Prompt').press('Enter');
    await page.getByText('Not sent: a question has come').waitFor();
    await click(page, 'Reject');
    await page.locator('textarea:focus').waitFor();
    await page.getByPlaceholder('Send a prompt').waitFor();
    expect(() => world.read('two')).toThrow();

    await world.say('/job env=prod', { code: 3 });
    await page.getByLabel('Permission mode').selectOption('bypassPermissions');
    await page.getByText('Change the values').click();
    await page.getByLabel('env').selectOption('test');
    expect(await page.getByRole('button', { name: 'Yes' }).isDisabled()).toBe(true);
    await click(page, 'Send values');
    await page.getByText('To test?').waitFor();
    await click(page, 'Yes');
    await until('the step', () => existsSync(`${world.cwd}/started`));
    await world.killDaemon();
    await click(page, 'Resume');
    await page.getByRole('button', { name: 'Skip it' }).waitFor();
    expect(await page.getByRole('button', { name: 'A question waits' }).count()).toBe(0);
    await click(page, 'Skip it');
    await until('the run', async () => standing(await lastRun(world)) === 'a skipped, b done');
  });
});
