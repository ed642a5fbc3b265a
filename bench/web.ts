// How a long session opens and scrolls in Chromium.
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

export function longPage(turns: number, target: number): Promise<Row[]> {
  return using(Subject.open(), async (subject) => {
    await subject.converse(turns);
    const [session] = await subject.world.json<{ id: string }[]>(['sessions']);
    const server = subject.start(['web', '--no-open', '--json', '--port', '0']);
    await until('the address', () => server.out.includes('}'));
    const url = new URL(JSON.parse(server.out).url);
    url.pathname = `/sessions/${session?.id}`;
    const browser = await launchChromium(subject.world.root);
    try {
      const page = await browser.newPage();
      const times: number[] = [];
      const open = (): Promise<unknown> =>
        page.goto(url.href).then(() => page.getByText(`Question ${turns}:`).waitFor());
      for (let round = 0; round < ROUNDS; round++) times.push(await timed(open));
      const frames = (await page.evaluate(frameTimes, SCROLL)).sort((a, b) => a - b);
      return [
        { name: `The page of a session of ${turns} turns opens`, unit: 'ms', value: median(times), target },
        { name: 'A frame while it scrolls, median', unit: 'ms', value: median(frames), target: 17 },
        {
          name: 'The same, 99th percentile',
          unit: 'ms',
          value: frames[Math.floor(frames.length * 0.99)] ?? Number.NaN,
        },
      ];
    } finally {
      await browser.close();
    }
  });
}
