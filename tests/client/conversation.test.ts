import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ConversationView } from '../../client/conversation/view.ts';
import { decodeEvent } from '../../daemon/store/stored-event.ts';

const item = ([type, data, actor = 'daemon']) => ({ kind: 'event', event: { type, data, actor, seq: 1, time: '' } });
const fold = (conversation, ...facts) => facts.flatMap((fact) => conversation.take(item(fact)));

const started = (call) => ['tool.started', { call, name: 'Read', input: { file_path: call } }];
const finished = (call, more = {}) => {
  return ['tool.finished', { call, name: 'Read', parts: [{ type: 'text', text: `text of ${call}` }], ...more }];
};
const asked = (id, more = {}) => ['question.asked', { id, kind: 'permission', ...more }];
const answered = (id) => ['question.answered', { id, granted: [] }];
const ended = (run) => ['phase.changed', { run, skill: run, from: 'executing', to: 'done' }];

test('calls that run together are each shown as running, and each result is paired with its own call', () => {
  const calls = ['a', 'b', 'c', 'd'];
  const property = fc.property(fc.shuffledSubarray(calls, { minLength: calls.length }), (order) => {
    const conversation = new ConversationView();
    fold(conversation, ...calls.map(started));
    for (const [done, call] of order.entries()) {
      expect([...conversation.calls.keys()]).toEqual(calls.filter((id) => order.indexOf(id) >= done));
      expect(fold(conversation, finished(call))).toMatchObject([
        { kind: 'result', tool: { input: { file_path: call } }, outcome: 'done', output: `text of ${call}` },
      ]);
    }
    expect(conversation.calls.size).toBe(0);
  });
  fc.assert(property, { seed: 1 });
});

test('the oldest open question is the one shown, and the next appears when it closes', () => {
  const conversation = new ConversationView();
  expect(fold(conversation, asked('a'), asked('b'), asked('c'))).toMatchObject([{ question: { id: 'a' } }]);
  expect(fold(conversation, ['question.closed', { id: 'b' }])).toEqual([]);
  expect(conversation.question.id).toBe('a');
  expect(fold(conversation, answered('a'))).toMatchObject([{ question: { id: 'c' } }]);
  fold(conversation, answered('c'));
  expect(conversation.question).toBeNull();
});

test('a question asked before the stream began is taken from the status, once', () => {
  const conversation = new ConversationView();
  const status = { state: 'waiting', question: asked('early')[1] };
  fold(conversation, asked('late'));
  expect(conversation.agreeWith(status, 0)).toMatchObject([{ question: { id: 'early' } }]);
  expect(conversation.agreeWith(status, 0)).toEqual([]);
});

test('a diff that its question showed is not shown again, though another call finishes in between', () => {
  const edit = (call) => finished(call, { diff: '+new' });
  const blocks = fold(new ConversationView(), asked('q', { diff: '+new' }), finished('read'), edit('one'), edit('two'));
  expect(blocks.slice(2).map(({ diff }) => diff)).toEqual([undefined, '+new']);
});

test("a flow's end is news, once, and a plain skill's is not", () => {
  const conversation = new ConversationView();
  const confirmed = ['run.confirmed', { run: 'seen', how: 'answer' }];
  expect(fold(conversation, confirmed, ended('seen'), ended('earlier'), ended('plain'))).toMatchObject([
    { text: 'seen: executing → done' },
  ]);
  const runs = ['seen', 'earlier', 'plain'].map((id) => ({ id, confirmed: id === 'plain' ? null : {} }));
  expect(conversation.endsOfFlows(runs)).toMatchObject([{ text: 'earlier: executing → done' }]);
});

test('a reply streams, and what a failed attempt had said is kept', () => {
  const conversation = new ConversationView();
  for (const text of ['Half ', 'a reply']) conversation.take({ kind: 'delta', text });
  expect(conversation.reply).toBe('Half a reply');
  const failed = ['model.failed', { cause: 'transient', message: 'overloaded', text: 'Half a reply' }];
  expect(fold(conversation, failed)).toMatchObject([{ kind: 'reply', text: 'Half a reply' }, { topic: 'retry' }]);
  expect(conversation.reply).toBe('');
});

const CORPUS = join(import.meta.dirname, '../fixtures/rules-1');

test.each(readdirSync(CORPUS).filter((name) => name.endsWith('.jsonl')))(
  'in %s every prompt is shown once, and no call outlasts its turn',
  (name) => {
    const lines = readFileSync(join(CORPUS, name), 'utf8').trim().split('\n');
    const stored = lines.map((line) => JSON.parse(line)).filter(({ kind }) => kind === 'event');
    const events = stored.map(decodeEvent);
    const conversation = new ConversationView();
    const blocks = events.flatMap((event) => {
      if (event.type === 'turn.ended') expect(conversation.calls.size).toBe(0);
      return conversation.take({ kind: 'event', event });
    });
    const sent = events.filter(({ type }) => type === 'prompt.received').map(({ data }) => data.text);
    const shown = blocks.filter(({ kind }) => kind === 'prompt').map(({ text }) => text);
    expect(shown.sort()).toEqual(sent.sort());
  },
);

test('a side request is no reply, and does not disturb the one that streams', () => {
  const conversation = new ConversationView();
  conversation.take({ kind: 'delta', text: 'So far' });
  const side = { purpose: 'hook', text: '{"ok":true}', calls: [], cause: 'transient' };
  expect(fold(conversation, ['model.requested', side], ['model.responded', side], ['model.failed', side])).toEqual([]);
  expect(conversation.reply).toBe('So far');
});
