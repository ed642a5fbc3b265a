import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../support/chromium.ts';
import { until } from '../support/program.ts';
import type { World } from '../support/world.ts';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

/** One for a file's tests. Each page has cookies and storage of its own. */
let browser: { home: string; launched: Promise<Browser> } | undefined;

function launch(): NonNullable<typeof browser> {
  const home = mkdtempSync(join(tmpdir(), 'annal-chromium-'));
  return { home, launched: launchChromium(home) };
}

afterAll(async () => {
  if (!browser) return;
  await (await browser.launched).close();
  rmSync(browser.home, { recursive: true, force: true, maxRetries: 3 });
});

/** Starts `annal web`, and returns its address. */
export async function serve(world: World, flags: string[] = []): Promise<URL> {
  const server = world.start(['web', '--no-open', '--json', '--port', '0', ...flags]);
  await until('the address', () => server.out.includes('}'));
  return new URL(JSON.parse(server.out).url);
}

/** A page at `path`. The test fails if it throws, breaks its policy, or asks anything of another host. */
export async function openPage(world: World, path = '/', flags: string[] = []): Promise<Page> {
  browser ??= launch();
  const url = await serve(world, flags);
  const page = await (await browser.launched).newPage();
  const faults: string[] = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('console', (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()));
  page.on('request', (request) => request.url().startsWith(url.origin) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  page.setDefaultTimeout(15_000);
  const address = new URL(path, url);
  address.searchParams.set('token', url.searchParams.get('token') ?? '');
  await page.goto(address.href);
  return page;
}

/** The view as it stands is clean under axe-core, light and dark, and fits a phone. */
export async function expectAccessible(page: Page): Promise<void> {
  await page.evaluate(AXE);
  for (const [colorScheme, width] of [
    ['dark', 380],
    ['light', 1280],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const { violations } = await page.evaluate('axe.run({ iframes: false, resultTypes: ["violations"] })');
    expect(violations.map(({ id, nodes }) => `${colorScheme}: ${id}: ${nodes[0].html}`)).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(width);
  }
}
