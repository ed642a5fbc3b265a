import { pathToFileURL } from 'node:url';
import type { Page } from 'playwright-core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CHROMIUM, launchChromium } from '../support/chromium.ts';
import { BYPASS, Machine } from './machine.ts';

const HOSTILE =
  '</p></title><img src=x onerror=alert(1)><script>alert(2)</script> ``` ![](x.png) \u001b]0;t\u0007 \u202e';

async function reviewed(): Promise<Machine> {
  const machine = await Machine.start();
  await machine.say(HOSTILE);
  await machine.runSurvey();
  machine.model.script(
    { calls: [{ name: 'Write', input: { file_path: 'notes.txt', content: `${HOSTILE}\n` } }] },
    HOSTILE,
  );
  await machine.say(`/survey goal='${HOSTILE}'`, { options: { ...BYPASS.options, yes: true } });
  return machine;
}

test('Markdown holds the runs and the conversation, with recorded text only in code', async () => {
  const machine = await reviewed();
  const markdown = await machine.export('md');
  for (const part of [
    (await machine.verify()).head ?? '',
    'THE-ANSWER',
    'collecting → confirming → executing → done',
    'Keep it short.',
  ]) {
    expect(markdown).toContain(part);
  }
  const outsideCode = markdown.replace(/^(`{3,})\w+\n.*?\n\1$/gms, '').replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');
  expect(outsideCode).not.toMatch(/[<!]/);
  expect(markdown).not.toContain('\u001b');
});

test('a document says so if the chain does not verify', async () => {
  const machine = await reviewed();
  machine.tamper("UPDATE events SET payload = '{' WHERE seq = 2");
  for (const format of ['md', 'html'] as const) {
    expect(await machine.export(format)).toMatch(/The chain does not verify.*#2.*Unreadable/s);
  }
});

describe.skipIf(!CHROMIUM)('the page, in Chromium', () => {
  async function open(machine: Machine): Promise<{ page: Page; troubles: string[] }> {
    const url = pathToFileURL(machine.write('page.html', await machine.export('html'))).href;
    const browser = await launchChromium(machine.root);
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    const troubles: string[] = [];
    page.on('request', (request) => request.url() !== url && troubles.push(request.url()));
    page.on('console', (message) => troubles.push(message.text()));
    await page.goto(url);
    return { page, troubles };
  }

  test('shows recorded text as text, and loads and runs nothing', async () => {
    const { page, troubles } = await open(await reviewed());
    expect(await page.locator('img, script').count()).toBe(0);
    expect(await page.locator('.prompt p').first().textContent()).toContain(
      '<script>alert(2)</script> ``` ![](x.png) \\x1b]0;t',
    );
    expect(troubles).toEqual([]);
  });

  test("shows the head, each run's phases and values, the skill, and who consented", async () => {
    const machine = await reviewed();
    const { page } = await open(machine);
    const [run] = (await machine.call('runs', {})).result;
    const card = page.locator(`#r${run?.id}`);
    expect(await page.locator('.seal').textContent()).toContain((await machine.verify()).head);
    expect(await card.locator('.phases b').allTextContents()).toEqual([
      'collecting',
      'confirming',
      'executing',
      'done',
    ]);
    expect(await card.locator('tr', { hasText: 'goal' }).textContent()).toMatch(/message #\d+gaps history #\d+/);
    expect(await card.textContent()).toContain(`confirmed by ${run?.confirmed?.user}@${run?.confirmed?.host}`);
    await card.getByRole('link', { name: 'SKILL.md' }).click();
    await page.locator('.card pre', { hasText: 'Keep it short.' }).waitFor();
  });

  test('folds diffs away on screen, opens them in print, filters, and follows the colour scheme', async () => {
    const { page } = await open(await reviewed());
    const added = page.locator('pre .good').last();
    const ink = (): Promise<string> => page.evaluate('getComputedStyle(document.body).color');
    const light = await ink();
    expect(await added.isVisible()).toBe(false);
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await ink()).not.toBe(light);
    await page.getByLabel('Notes').uncheck();
    expect(await page.locator('.note:visible').count()).toBe(0);
    await page.emulateMedia({ media: 'print' });
    expect([await ink(), await added.evaluate((element) => element.checkVisibility())]).toEqual([light, true]);
  });
});
