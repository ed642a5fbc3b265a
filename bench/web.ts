// How a long session, and many runs, open in Chromium.
import type { Page } from 'playwright-core';
import { launchChromium } from '../tests/support/chromium.ts';
import { until } from '../tests/support/program.ts';
import { Subject, using } from './subject.ts';
import { median, type Row, timed } from './timing.ts';

const ROUNDS = 5;
const SCROLL = { frames: 600, pixels: 120 };

/** In the page: scrolls up, far enough to load earlier messages several times, and gives each frame's length. */
async function frameTimes({ frames, pixels }: typeof SCROLL): Promise<number[]> {
  const list = document.querySelector('[aria-label="Conversation"]');
  const times: number[] = [];
  while (times.length <= frames) {
    times.push(await new Promise(requestAnimationFrame));
    list?.scrollBy(0, -pixels);
  }
  return times.slice(1).map((time, index) => time - (times[index] ?? 0));
}

/** `opening` gives the median time from asking for a path until a text is on the page. */
type Browsing = { page: Page; opening(path: string, text: string): Promise<number> };

async function browsing(subject: Subject, work: (browser: Browsing) => Promise<Row[]>): Promise<Row[]> {
  const server = subject.start(['web', '--no-open', '--json', '--port', '0']);
  await until('the address', () => server.out.includes('}'));
  const url = new URL(JSON.parse(server.out).url);
  const browser = await launchChromium(subject.world.root);
  try {
    const page = await browser.newPage();
    const opening = async (path: string, text: string): Promise<number> => {
      url.pathname = path;
      const open = (): Promise<unknown> => page.goto(url.href).then(() => page.getByText(text).waitFor());
      const times: number[] = [];
      for (let round = 0; round < ROUNDS; round++) times.push(await timed(open));
      return median(times);
    };
    return await work({ page, opening });
  } finally {
    await browser.close();
  }
}

export function longPage(turns: number, target: number): Promise<Row[]> {
  return using(Subject.open(), async (subject) => {
    await subject.converse(turns);
    const [session] = await subject.world.json<{ id: string }[]>(['sessions']);
    return browsing(subject, async ({ page, opening }) => {
      const opens = await opening(`/sessions/${session?.id}`, `Question ${turns}:`);
      await page.getByRole('region', { name: 'Conversation' }).press('PageUp');
      const frames = (await page.evaluate(frameTimes, SCROLL)).sort((a, b) => a - b);
      return [
        { name: `The page of a session of ${turns} turns opens`, unit: 'ms', value: opens, target },
        { name: 'A frame while it scrolls, median', unit: 'ms', value: median(frames), target: 17 },
        {
          name: 'The same, 99th percentile',
          unit: 'ms',
          value: frames[Math.floor(frames.length * 0.99)] ?? Number.NaN,
        },
      ];
    });
  });
}

/** They are the turns of one session. */
export function manyRuns(runs: number, target: number): Promise<Row[]> {
  return using(Subject.open(), async (subject) => {
    subject.world.skill('job', 'Do $ARGUMENTS.');
    await subject.converse(runs, { say: (turn) => `/job task ${turn}` });
    const [last] = await subject.world.json<{ id: string }[]>(['runs', '--limit', '1']);
    return browsing(subject, async ({ opening }) => [
      { name: `The table of ${runs} runs opens`, unit: 'ms', value: await opening('/runs', `task ${runs}`), target },
      { name: 'The same, with its plots', unit: 'ms', value: await opening('/runs', 'Runs by day') },
      { name: "The last run's page opens", unit: 'ms', value: await opening(`/runs/${last?.id}`, 'Timeline'), target },
    ]);
  });
}
