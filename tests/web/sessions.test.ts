import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/chromium.ts';
import { until } from '../support/program.ts';
import { agent, BYPASS, bash, call, NEVER } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';
import { expectAccessible, openPage } from './browser.ts';

const HOSTILE =
  '<img src=x onerror="alert(1)"> ![leak](http://127.0.0.1:9/leak.png) [go](javascript:alert(2)) a&#x202e;b';
const WIDE = `${'|column'.repeat(12)}|\n${'|-'.repeat(12)}|`;

async function say(page, text) {
  await page.getByLabel('Prompt').fill(text);
  await page.keyboard.press('Enter');
}

describe.skipIf(!CHROMIUM)('sessions, in Chromium', () => {
  test('a session is begun with a file and a completed skill, and its edit is allowed and undone', async () => {
    const world = await testWorld();
    world.skill('tidy', 'TIDY $ARGUMENTS');
    const write = call('Write', { file_path: 'a.txt', content: 'NEW-LINE' });
    world.model.script(agent('look'), 'FROM-BELOW', write, `**Done.** ${HOSTILE}\n\n${WIDE}`);
    const page = await openPage(world);
    await page.getByText('No sessions yet').waitFor();
    await page.getByRole('link', { name: 'New' }).click();
    await page
      .getByLabel('Attach files')
      .setInputFiles({ name: 'n.txt', mimeType: 'text/plain', buffer: Buffer.from('UPLOADED') });
    const dataTransfer = await page.evaluateHandle(() => new DataTransfer());
    await dataTransfer.evaluate((dragged) => void dragged.items.add(new File(['DROPPED'], 'd.txt')));
    await page.getByText('What should be done?').dispatchEvent('drop', { dataTransfer });
    await page.getByLabel('Prompt').pressSequentially('/ti');
    await page.getByRole('option', { name: /tidy/ }).waitFor();
    await expectAccessible(page);
    await page.keyboard.press('Tab');
    await page.keyboard.type('up\n');
    await page.getByText('+NEW-LINE').waitFor();
    expect(world.model.requests[0].raw).toMatch(/TIDY up.*UPLOADED|UPLOADED.*TIDY up/s);
    expect(world.model.requests[0].raw).toContain('DROPPED');
    await page.locator('textarea:focus').waitFor();
    await page.getByRole('button', { name: 'Allow', exact: true }).click();
    await page.locator('strong', { hasText: 'Done.' }).waitFor();
    expect(await page.locator('main img, .markdown a').count()).toBe(0);
    await page.getByText('a\\u202eb').waitFor();
    await expectAccessible(page);

    await page.getByRole('link', { name: 'Changes' }).click();
    await page.getByText('+NEW-LINE').waitFor();
    await expectAccessible(page);
    await page.getByRole('button', { name: 'Undo' }).click();
    await page.getByText('Nothing to undo').waitFor();
    expect(() => world.read('a.txt')).toThrow();
    await page.goBack();
    await page.getByText('Agent(general-purpose: look)').click();
    await page.getByRole('link', { name: "Open the subagent's session" }).click();
    await page.getByRole('link', { name: 'Its parent' }).waitFor();
  });

  test("a terminal's turn streams, is steered and cancelled, and the page outlasts its daemon", async () => {
    const world = await testWorld();
    const wait = bash('echo LIVE-$((1+1)); while [ ! -e go ]; do sleep 0.05; done');
    world.model.script(
      { ...wait, text: 'line\n\n'.repeat(50) },
      { text: 'STREAMING', hold: NEVER },
      'AFTER-CRASH',
      'AFTER-STOP',
    );
    const page = await openPage(world);
    const session = (await world.run(['-p', 'FROM-A-TERMINAL', '--detach', ...BYPASS])).out.trim();
    await page.getByRole('link', { name: /FROM-A-TERMINAL.*running/ }).click();
    await page.getByText('LIVE-2').waitFor();
    // The last row grows as under a fast reply, and the reader can still leave the end.
    const growth = await page.locator('.now').evaluateHandle((row) => {
      const text = row.appendChild(document.createElement('p'));
      setInterval(() => text.isConnected && text.append('more '.repeat(30)), 20);
      return text;
    });
    await say(page, 'STEERED');
    await page.getByText('Joins at the next step').waitFor();
    await page.getByRole('region', { name: 'Conversation' }).press('Home');
    await page.locator('.said', { hasText: 'FROM-A-TERMINAL' }).waitFor();
    await growth.evaluate((text) => text.remove());
    await page.getByRole('button', { name: 'Latest' }).click();
    world.write('go', '');
    await page.getByText('STREAMING').waitFor();
    expect(world.model.last.raw).toContain('STEERED');
    await page.getByRole('button', { name: 'Cancel' }).click();
    await page.getByPlaceholder('Send a prompt').waitFor();

    await world.killDaemon();
    await world.run(['-p', 'again', '-r', session]);
    await page.getByText('AFTER-CRASH').waitFor();
    await world.run(['daemon', 'stop']);
    await page.getByRole('button', { name: 'Start it' }).click();
    await say(page, 'once more');
    await page.getByText('AFTER-STOP').waitFor();
    await page.getByText('Waiting for the daemon').waitFor({ state: 'detached' });
    expect(await page.getByText('STREAMING').count()).toBe(1);
  });

  test('a long session opens at its end and reads back to its start, and an auditor can search but not act', async () => {
    const world = await testWorld();
    const lines = Array.from({ length: 120 }, (_, n) =>
      JSON.stringify({ type: 'user', message: { role: 'user', content: `turn-${n}.` } }),
    );
    await world.run(['-p', '--input-format', 'stream-json'], { stdin: lines.join('\n') });
    await world.say('another');
    const page = await openPage(world, '/', ['--read-only']);
    await page.getByLabel('Search sessions').fill('turn-77');
    await until('the search', async () => (await page.locator('.session-row').count()) === 1);
    await page.locator('.session-row').click();
    const conversation = page.getByRole('region', { name: 'Conversation' });
    await conversation.getByText('turn-119.').waitFor();
    await until('the first turn', async () => {
      await conversation.press('Home');
      return conversation.getByText('turn-0.').isVisible();
    });
    await page.getByRole('button', { name: 'Latest' }).click();
    await conversation.getByText('turn-119.').waitFor();
    expect(await page.getByLabel('Prompt').count()).toBe(0);
  });

  test('an open session keeps up with an undo, a redaction and a deletion from elsewhere', async () => {
    const world = await testWorld();
    const write = (content) => call('Write', { file_path: `${content}.txt`, content });
    world.model.script(write('FIRST'), 'It is PRIVATE-WORD.', write('SECOND'), 'done');
    for (const text of ['one', 'two']) await world.say(text, { flags: BYPASS });
    const page = await openPage(world, `/sessions/${world.session}/changes`);
    await page.getByText('+SECOND').waitFor();
    await world.run(['undo', world.session]);
    await page.getByText('+FIRST').waitFor();
    await page.getByRole('link', { name: 'Conversation' }).click();
    await page.getByText('PRIVATE-WORD').waitFor();
    await world.run(['redact', world.session], { stdin: 'PRIVATE-WORD' });
    await page.getByText(/It is (?!PRIVATE)/).waitFor();
    await world.run(['delete', world.session, '--yes']);
    await page.getByRole('heading', { name: 'This session cannot be opened' }).waitFor();
  });
});
