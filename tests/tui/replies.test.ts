import { expect } from 'vitest';
import { chatChunk } from '../support/model-reply.ts';
import { NEVER } from '../support/replies.ts';
import { terminalTest } from './terminal.ts';

const START = { text: 'START ', cutOff: true };
const BROKEN = { text: 'broken', cut: true };

terminalTest('thinking stands above its reply from the first word on, and only once', async (world, open) => {
  const stop = new AbortController();
  const hold = new Promise((resolve) => stop.signal.addEventListener('abort', resolve));
  world.model.script({ thinking: 'PONDERED', text: 'ANSWER', hold });
  const terminal = await open(['think hard']);
  await terminal.sees(/∴ PONDERED.*\s+ANSWER\s+. Writing/);
  stop.abort();
  expect((await terminal.sees(/ANSWER\s+─/)).match(/PONDERED/g)).toHaveLength(1);
});

terminalTest(
  'a model that thinks before it goes on is seen to think',
  async (world, open) => {
    const raw = async (response) => {
      response.setHeader('content-type', 'text/event-stream').write(chatChunk({ reasoning: 'PONDERED' }));
      await NEVER;
    };
    world.model.script(START, { raw });
    expect(await (await open(['think hard'])).sees('PONDERED')).toMatch(/START\s+. Thinking.*\n +PONDERED/);
  },
  { api: 'chat' },
);

terminalTest('a continuation that breaks off is shown with the text that it continued', async (world, open) => {
  world.model.script(START, BROKEN, 'END');
  expect(await (await open(['think hard'])).sees(/END\s+─/)).toMatch(
    /hard\s+START broken\s+! The request failed.*\s+START END/,
  );
});

terminalTest('a continuation that is refused leaves the text so far, once', async (world, open) => {
  world.model.script(START, { status: 400 });
  expect(await (await open(['think hard'])).sees('answered 400')).toMatch(/hard\s+START\s+✗/);
});

terminalTest('print mode joins a reply that was cut off, and keeps notes out of its lines', async (world, open) => {
  for (const [script, screen] of [
    [[START, { thinking: 'hm', text: 'END' }], /^START END\n\[exit 0/],
    [[START, { status: 529 }, 'END'], /^START\nThe request failed.*\nEND\n\[exit 0/],
    [[START, BROKEN, 'END'], /^START broken\nThe request failed.*\n.*starts again.*\nSTART END\n\[exit 0/],
  ]) {
    world.model.script(...script);
    expect(await (await open(['-p', 'hi'])).sees('[exit')).toMatch(screen);
  }
});
