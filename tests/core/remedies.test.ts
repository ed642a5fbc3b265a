import { expect, test } from 'vitest';
import { bash, given, skill } from './scene.ts';

const cut = (text) => ({ text, stop: 'cut_off' });
const fault = (cause, more = {}) => ({ fault: { cause, message: `${cause}.`, ...more } });
const overloaded = fault('transient', { overloaded: true });
const asked = (scene, field) => scene.requests.map(({ model }) => model[field]);

test('a reply that is cut off goes on three times, and is reported whole', () => {
  expect(given().replies(cut('a'), cut('b'), overloaded, cut('c'), 'd').when('go').report).toMatchObject({
    outcome: 'done',
    reply: 'abcd',
  });
  expect(
    given()
      .replies(...['a', 'b', 'c', 'd'].map(cut))
      .when('go').report,
  ).toMatchObject({ outcome: 'failed', reply: 'abcd' });
});

test('a reply that was cut off before its text is asked for anew, and not continued', () => {
  const told = (text) => given().replies(cut(text), 'done').when('go').sent.at(-1);
  expect([told(''), told('a')]).toEqual([expect.stringContaining('Think less'), expect.stringContaining('Go on')]);
});

test('the user is told once that a model takes no images, whatever failed before', () => {
  const scene = given().replies(overloaded, fault('no_images'), fault('no_images')).when('go');
  expect(scene.fresh('notice.given')).toMatchObject([{ text: expect.stringContaining('takes no images') }]);
});

test('a call in a reply that was cut off does not run, and the model is told why', () => {
  const scene = given()
    .replies({ ...bash('rm -r build'), stop: 'cut_off' }, 'done')
    .when('go', { allowed_tools: ['Bash'] });
  expect([scene.ran, scene.report.reply, scene.report.denials]).toEqual([[], 'done', []]);
  expect(scene.sent.at(-1)).toContain('cut off');
});

test('the fallback takes over after three overloads, for that turn', () => {
  const scene = given().replies(overloaded, overloaded, overloaded, 'ok');
  scene.setup = { ...scene.setup, fallback: { ...scene.setup.model, name: 'spare' } };
  expect(scene.when('go').fresh('notice.given')[0].text).toContain('spare takes over');
  expect(asked(scene.when('again'), 'name')).toEqual(['model', 'model', 'model', 'spare', 'model']);
});

test('a cap is lowered once: for the turn if it is a matter of credit, and else for the session', () => {
  const caps = (more) =>
    asked(
      given()
        .replies(fault('output_cap', { max_tokens: 900, ...more }))
        .when('a')
        .when('b'),
      'max_tokens',
    );
  expect(caps({ unaffordable: true })).toEqual([undefined, 900, undefined]);
  expect(caps({})).toEqual([undefined, 900, 900]);
  const twice = [900, 800].map((max_tokens) => fault('output_cap', { max_tokens }));
  expect(
    given()
      .replies(...twice)
      .when('a').report.outcome,
  ).toBe('failed');
});

test.each([{ stop: 'refusal' }, fault('refused')])('a refused turn leaves the context: %j', (refusal) => {
  const scene = given()
    .replies('fine', bash('ls'), refusal)
    .when('kept')
    .when('refused', { allowed_tools: ['Bash'] });
  expect(scene.report.outcome).toBe('failed');
  expect(scene.when('next').sent).toEqual(['kept', 'fine', expect.stringContaining('files may have changed'), 'next']);
});

test("a skill's effort holds for its turn, unless a flag gives one", () => {
  const scene = given(skill('think', 'Think.', { effort: 'max' }))
    .when('/think')
    .when('plain')
    .when('/think', { effort: 'low' });
  expect(asked(scene, 'effort')).toEqual(['max', undefined, 'low']);
});

test('plan mode has its own model under opusplan', () => {
  const scene = given();
  scene.setup = { ...scene.setup, planner: { ...scene.setup.model, name: 'planner' } };
  expect(asked(scene.when('a', { permission_mode: 'plan' }).when('b'), 'name')).toEqual(['planner', 'model']);
});

test('the system prompt keeps its day and mode, and a change is told once, in a message', () => {
  const scene = given();
  scene.setup = { ...scene.setup, day: '2026-01-01', git: '## main' };
  scene.when('a');
  scene.setup = { ...scene.setup, day: '2026-01-02' };
  scene.when('b', { permission_mode: 'plan' }).when('c', { permission_mode: 'plan' });
  expect([...new Set(scene.requests.map(({ system }) => system))]).toEqual([
    expect.stringMatching(/2026-01-01.*## main/s),
  ]);
  expect(scene.sent).toEqual(['a', 'ok', expect.stringMatching(/2026-01-02.*plan/), 'b', 'ok', 'c']);
});
