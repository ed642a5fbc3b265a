import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Message, ModelRequest, RequestMark } from '../../daemon/core/message.ts';
import { RequestWriter } from '../../daemon/models/request-writer.ts';
import { joinBody } from '../../daemon/models/written-body.ts';
import type { StoredRequest } from '../../shared/events/model.ts';
import { readRequest, reasonToRefuse, type WireApi } from '../support/model-request.ts';
import { APIS, assistant, calling, IMAGE, loadImage, requestFor, result, user } from './conversation.ts';

const ENVS = {
  messages: { ANTHROPIC_API_KEY: 'k' },
  chat: { OPENROUTER_API_KEY: 'k' },
  responses: { OPENAI_API_KEY: 'k' },
};
const THINKING = { thinking: [{ block: { type: 'redacted_thinking', data: 'sealed' }, text: 0, calls: 0 }] };

/** Keeps requests as the log does, and checks that each can be rebuilt from what was stored. */
class Log {
  writer = new RequestWriter();
  previous: RequestMark | null = null;
  #messages: string[] = [];

  async write(api: WireApi, fields: Partial<ModelRequest>): Promise<StoredRequest & { raw: string }> {
    const { stored, body } = await this.writer.write(
      requestFor(ENVS[api], { ...fields, previous: this.previous }),
      loadImage,
    );
    const envelope = stored.envelope ?? this.previous?.envelope ?? '';
    if (stored.messages.length === 0) expect(stored.keep).toBe(this.previous?.count);
    this.#messages = [...this.#messages.slice(0, stored.keep), ...stored.messages];
    expect(joinBody(envelope, this.#messages)).toBe(body.toString());
    expect(stored.sha256).toBe(createHash('sha256').update(body).digest('hex'));
    const seq = (this.previous?.seq ?? 0) + 1;
    this.previous = {
      seq,
      count: this.#messages.length,
      envelope,
      last: this.#messages.at(-1) ?? '',
      sha256: stored.sha256,
    };
    return { ...stored, raw: body.toString() };
  }
}

const sent = async (api: WireApi, fields: Partial<ModelRequest>) =>
  readRequest(api, (await new Log().write(api, fields)).raw, {});

const turns = (count: number): Message[] =>
  Array.from({ length: count }, (_, n) => [assistant({ text: `reply ${n}` }), user(`prompt ${n}`)]).flat();

describe.each(APIS)('on %s', (api) => {
  test('user messages stay apart, unless roles must alternate', async () => {
    const messages = [user('apple'), user('grape')];
    expect((await sent(api, { messages })).said).toEqual(['apple', 'grape']);
    expect((await sent(api, { messages, quirks: ['alternating_roles'] })).said).toEqual([
      expect.stringMatching(/^apple\s+grape$/),
    ]);
  });

  test('results come first, in the order of their calls, and images go with them', async () => {
    const messages = [user('go'), calling('a', 'b'), result('b', IMAGE), user('note'), result('a', 'A')];
    const request = await sent(api, { messages });
    expect(reasonToRefuse(request)).toBeUndefined();
    expect(request.results.map(({ call }) => call)).toEqual(['a', 'b']);
    expect(request.raw).toContain(btoa('pixels'));
    expect((await sent(api, { messages, quirks: ['no_images'] })).raw).toMatch(/^(?!.*cGl4ZWxz).*image was left out/);
  });

  test.each([
    ['the same writer', false],
    ['a writer made after a restart', true],
  ])('%s stores only what is new, also under a new system prompt', async (_, restart) => {
    const log = new Log();
    const history = [user('first'), ...turns(50)];
    await log.write(api, { messages: history });
    for (const [system, count] of [
      ['Be brief.', 1],
      ['Changed.', 2],
    ] as const) {
      if (restart) log.writer = new RequestWriter();
      const stored = await log.write(api, { system, context: count, messages: [...history, ...turns(count)] });
      expect(stored.messages.length).toBeLessThanOrEqual(3);
      expect(stored.envelope === null).toBe(count === 1);
    }
  });

  test('a retry stores nothing again, and a redacted request is not extended', async () => {
    const log = new Log();
    await log.write(api, {});
    expect(await log.write(api, {})).toMatchObject({ extends: 1, keep: 1, envelope: null, messages: [] });
    log.previous &&= { ...log.previous, sha256: null };
    expect(await log.write(api, {})).toMatchObject({ extends: null, keep: 0 });
  });

  test('settled messages are not encoded again', async () => {
    const writer = new RequestWriter();
    const history = [user(IMAGE), ...turns(2)];
    let loads = 0;
    const counting = () => loadImage().finally(() => loads++);
    for (const more of [0, 1, 2])
      await writer.write(requestFor(ENVS[api], { messages: [...history, ...turns(more)] }), counting);
    expect(loads).toBe(1);
  });

  test('any history gives valid requests, the same whether written afresh or step by step', async () => {
    const words = fc.oneof(fc.constantFrom('', ' \n', '\ud83d', '\\ud83d', '\\\udc00', '数据🙂'), fc.string());
    const step = fc.record({
      kind: fc.constantFrom('user', 'image', 'reply', 'call', 'result', 'restart', 'context', 'cut', 'drop', 'lost'),
      words,
    });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 25, size: 'max' }), async (steps) => {
      const log = new Log();
      let messages: Message[] = [];
      let context = 1;
      for (const [n, { kind, words }] of steps.entries()) {
        if (kind === 'user') messages = [...messages, user(words)];
        if (kind === 'image') messages = [...messages, user(words, IMAGE)];
        if (kind === 'reply') messages = [...messages, assistant({ text: words, native: THINKING }, context)];
        if (kind === 'call')
          messages = [...messages, assistant({ calls: [{ id: `c${n}`, name: words, input: { [words]: words } }] })];
        if (kind === 'result') messages = [...messages, result(`c${n - 1}`, words)];
        if (kind === 'restart') log.writer = new RequestWriter();
        if (kind === 'context') context++;
        if (kind === 'cut') messages = messages.slice(2);
        if (kind === 'drop') messages = messages.slice(0, -2);
        if (kind === 'lost')
          await log.writer.write(requestFor(ENVS[api], { context, messages: [...messages, ...turns(2)] }), loadImage);
        const { raw } = await log.write(api, { context, messages });
        expect(raw).toBe((await new Log().write(api, { context, messages })).raw);
        expect(reasonToRefuse(readRequest(api, raw, {}))).toBeUndefined();
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

test('on Messages only the last message is marked for the cache', async () => {
  const { body } = await sent('messages', { messages: [user('one'), ...turns(1)] });
  expect(body.messages.map((message) => JSON.stringify(message).includes('cache_control'))).toEqual([
    false,
    false,
    true,
  ]);
});

test('a new context that drops thinking blocks still extends the last request after a restart', async () => {
  const log = new Log();
  const messages = [user('first'), ...turns(20), assistant({ text: 'so', native: THINKING }), user('next')];
  await log.write('messages', { messages });
  log.writer = new RequestWriter();
  expect((await log.write('messages', { messages, context: 2 })).keep).toBe(41);
});

test('where roles must alternate, a user never follows a tool on Chat', async () => {
  const messages = [user('go'), calling('a'), result('a', 'A'), user('note')];
  const { body } = await sent('chat', { messages, quirks: ['alternating_roles'] });
  expect(body.messages.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'tool', 'assistant', 'user']);
});
