import { expect, test } from 'vitest';
import { Machine } from '../audit/machine.ts';
import { call } from '../support/replies.ts';

/** A request of each kind that takes a command id, and others that differ from those in one thing. */
async function requestsOn(machine) {
  const { session } = machine;
  const [run] = (await machine.call('runs', {})).result;
  const other = await machine.say('elsewhere', { target: { resume: undefined } });
  await machine.say('/survey goal=more');
  const target = { resume: session };
  return {
    prompt: ['prompt', { text: 'hello', target }],
    'other words': ['prompt', { text: 'goodbye', target }],
    'other flags': ['prompt', { text: 'hello', target, options: { max_turns: 3 } }],
    'a file': ['prompt', { text: 'hello', target, files: ['data.csv'] }],
    'piped data': ['prompt', { text: 'hello', target, stdin: { text: 'more' } }],
    'another session': ['prompt', { text: 'hello', target: { resume: other } }],
    'a new session': ['prompt', { text: 'hello' }],
    'a named session': ['prompt', { text: 'hello', target: { name: 'one' } }],
    'a fork': ['prompt', { text: 'hello', target: { ...target, fork: true } }],
    'another skill': ['state.set', { session, skill: 'apple', key: 'k', value: 1 }],
    rerun: ['rerun', { run: run.id }],
    cancel: ['cancel', { session }],
    set: ['state.set', { session, key: 'k', value: 1 }],
    'another value': ['state.set', { session, key: 'k', value: 2 }],
    clear: ['state.clear', { session }],
    fail: ['state.fail', { session, reason: 'no' }],
  };
}

test.each(['prompt', 'a file', 'piped data', 'a new session', 'rerun', 'cancel', 'set', 'clear', 'fail'])(
  'the id of %s serves for that request again, and for no other',
  async (first) => {
    const machine = await Machine.surveyed();
    const requests = await requestsOn(machine);
    const send = ([method, params]) => machine.call(method, { ...params, command: 'same' });
    const { result } = await send(requests[first]);
    const recorded = (await machine.call('verify', {})).result;

    expect((await send(requests[first])).result).toEqual(result);
    for (const [name, request] of Object.entries(requests)) {
      if (name !== first)
        await expect(send(request), name).rejects.toMatchObject({
          code: 'refused',
          message: expect.stringContaining('another request'),
        });
    }
    expect((await machine.call('verify', {})).result).toEqual(recorded);
  },
);

test('of two requests that arrive together under one id, one takes effect', async () => {
  const machine = await Machine.surveyed();
  const set = (value) => machine.call('state.set', { command: 'same', session: machine.session, key: 'k', value });
  const outcomes = await Promise.allSettled([set(1), set(1), set(2)]);
  expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'fulfilled', 'rejected']);
  expect((await machine.events()).filter(({ type }) => type === 'state.saved')).toHaveLength(1);
});

test.each([
  { sandbox: true },
  { sandbox: false },
  { settings: '{}' },
  { plugin_dirs: ['.'] },
  { agents: { helper: { description: 'Helps.', prompt: 'Help.' } } },
])('an answer that took over %j from its turn can be sent again', async (options) => {
  const machine = await Machine.start();
  machine.model.script(call('Write', { file_path: '.claude/settings.json', content: '{}' }));
  const resume = await machine.say('write it', { options });
  const answer = () => machine.call('prompt', { command: 'same', text: 'no', target: { resume } });
  const { result } = await answer();
  expect((await answer()).result).toEqual(result);
});
