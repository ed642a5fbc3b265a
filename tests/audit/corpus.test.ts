// tests/fixtures/rules-1 holds sessions that the first release decided. Today's core must decide them alike.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { conversationTokens, guessTokens } from '../../daemon/core/context/size.ts';
import { decide } from '../../daemon/core/decide.ts';
import { evolve, initialSession } from '../../daemon/core/session.ts';
import { decodeEvent } from '../../daemon/store/stored-event.ts';
import { isInput } from '../../shared/events/index.ts';
import { Machine } from './machine.ts';

const FOLDER = join(import.meta.dirname, '../fixtures/rules-1');

const CORPUS = readdirSync(FOLDER)
  .filter((name) => name.endsWith('.jsonl'))
  .map((name) => {
    const text = readFileSync(join(FOLDER, name), 'utf8');
    const lines = text.trim().split('\n');
    return { name, text, stored: lines.map((line) => JSON.parse(line)).filter(({ kind }) => kind === 'event') };
  });

describe.each(CORPUS)('$name', ({ text, stored }) => {
  test('replay rechecks every turn, and finds no difference', async () => {
    const machine = await Machine.start();
    const { session_id: session } = await machine.import(text);
    const turns = stored.filter(({ type }) => type === 'turn.started').length;
    expect((await machine.call('replay', { session })).result).toEqual({ turns, not_rechecked: 0, difference: null });
  });

  test('its inputs lead to the very events that were recorded', () => {
    const recorded = stored.map(decodeEvent).map(({ hash: _hash, ...event }) => event);
    const decided = [];
    let state = initialSession(stored[0].origin);
    for (const input of recorded.filter(isInput)) {
      const { events } = decide(state, input, input.time);
      decided.push(...events);
      state = events.reduce(evolve, state);
    }
    expect(decided).toEqual(recorded);
  });
});

test('the corpus holds all 45 event types of its time, and each permission mode', () => {
  const events = CORPUS.flatMap(({ stored }) => stored.map(decodeEvent));
  expect(new Set(events.map(({ type }) => type)).size).toBe(45);
  const prompts = events.filter(({ type }) => type === 'prompt.received');
  expect(new Set(prompts.map(({ data }) => data.options.permission_mode ?? 'default')).size).toBe(5);
});

test('a context is sized as that release sized it, since where a summary ends depends on that', () => {
  const stored = CORPUS.find(({ name }) => name === 'compaction.jsonl')?.stored;
  const upTo = stored.findIndex(({ type }) => type === 'context.opened') + 1;
  const { main } = stored.slice(0, upTo).map(decodeEvent).reduce(evolve, initialSession(stored[0].origin)).contexts;
  const { tools } = JSON.parse(stored.find(({ type }) => type === 'setup.changed').payload);
  expect(conversationTokens(main)).toBe(guessTokens(main.system) + guessTokens(JSON.stringify(tools)));
});
