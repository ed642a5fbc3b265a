// Random sequences of prompts, uploads, answers and restarts, against a plain model of what flows promise.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decide } from '../../daemon/core/decide.ts';
import { evolve, initialSession } from '../../daemon/core/session.ts';
import { decodeEvent, NO_PREVIOUS, sealEvent } from '../../daemon/store/stored-event.ts';
import { isInput } from '../../shared/events/index.ts';
import { bash, flow, given, REPORT_PARAMS, type Scene, SESSION } from './scene.ts';

const file = fc.constantFrom('v1.csv', 'v2.csv', 'v3.csv');
const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
const message = fc.record({
  kind: fc.constant('message' as const),
  invokes: fc.boolean(),
  prose: fc.boolean(),
  upload: maybe(file),
  typed: fc.record({
    file: maybe(file),
    goal: maybe(fc.constantFrom('trend', 'sums')),
    format: maybe(fc.constantFrom('md', 'json')),
  }),
});
const word = fc.record({
  kind: fc.constantFrom('yes', 'yes', 'yes', 'no', 'cancel', 'start over', 'restart the daemon'),
});
const actions = fc.array(fc.oneof(message, word), { minLength: 5, maxLength: 25 });
type Action = typeof actions extends fc.Arbitrary<(infer One)[]> ? One : never;
type Message = Extract<Action, { kind: 'message' }>;

/** What the user has given, with none of the core's machinery. */
class Expected {
  open = false;
  confirming = false;
  endedLastTurn = false;
  history: Record<string, string> = {};
  executions = 0;

  give({ typed, upload }: Message): Record<string, string> {
    const values: Record<string, string> = { format: 'md from default' };
    for (const [name, value] of Object.entries(this.history)) values[name] = `${value} from history`;
    const now = [['file', upload, 'upload'], ...Object.entries(typed).map(([name, value]) => [name, value, 'message'])];
    for (const [name = '', value, source] of now) {
      if (value === undefined) continue;
      values[name] = `${value} from ${source}`;
      this.history[name] = value;
    }
    [this.open, this.confirming] = [true, 'file' in values && 'goal' in values];
    return values;
  }
}

function send(scene: Scene, expected: Expected, action: Message): void {
  const words = Object.entries(action.typed).flatMap(([name, value]) => (value ? [`${name}="${value}"`] : []));
  const text = [action.invokes || !expected.open ? '/report' : '', action.prose ? 'please' : '', ...words]
    .join(' ')
    .trim();
  // Whenever the model is let in early, it tries to do the work.
  scene
    .replies(bash('early'))
    .when(text || '.', { uploads: action.upload ? [action.upload] : [], permission_mode: 'bypassPermissions' });
  expect(scene.values).toEqual(expected.give(action));
}

function answer(scene: Scene, expected: Expected, text: string): boolean {
  const confirms = text === 'yes' && expected.confirming;
  const ends = confirms || (text === 'cancel' && expected.open);
  if (text === 'start over' && (expected.open || expected.endedLastTurn)) {
    Object.assign(expected, { open: true, confirming: false, history: {} });
  } else if (ends) {
    Object.assign(expected, { open: false, confirming: false, executions: expected.executions + Number(confirms) });
  } else if (expected.open) {
    expected.confirming =
      !(text === 'no' && expected.confirming) && 'file' in expected.history && 'goal' in expected.history;
  }
  if (expected.open || confirms) scene.replies(bash(confirms ? 'work' : 'early'));
  scene.when(text, { permission_mode: 'bypassPermissions' });
  return ends;
}

function foldedFromLog(scene: Scene) {
  const stored = scene.events.map((event) =>
    sealEvent(event, { previous: NO_PREVIOUS, origin: SESSION, command: 'c' }),
  );
  return stored.map(decodeEvent).reduce(evolve, initialSession(SESSION));
}

function expectReplayAgrees({ events }: Scene): void {
  let state = initialSession(SESSION);
  for (const [index, event] of events.entries()) {
    const decided = isInput(event) ? decide(state, event, event.time).events : [];
    expect(decided).toEqual(events.slice(index, index + decided.length));
    state = evolve(state, event);
  }
}

test('nothing executes unconfirmed, the highest-ranked value wins, and the log gives the live state', () => {
  let executions = 0;
  const property = fc.property(actions, (sequence) => {
    const [scene, expected] = [given(flow('report', REPORT_PARAMS)), new Expected()];
    for (const action of sequence) {
      if (action.kind === 'restart the daemon') {
        expect(foldedFromLog(scene)).toEqual(scene.state);
        scene.state = JSON.parse(JSON.stringify(scene.state));
        continue;
      }
      if (action.kind === 'message') send(scene, expected, action);
      expected.endedLastTurn = action.kind !== 'message' && answer(scene, expected, action.kind);
      scene.script.length = 0;
      expect(scene.question?.kind).toBe(expected.confirming ? 'confirm' : expected.open ? 'collect' : undefined);
      expect(scene.ran).toEqual(Array(expected.executions).fill('work'));
      expect(scene.events.filter(({ type }) => type === 'skill.expanded')).toHaveLength(expected.executions);
    }
    expect(foldedFromLog(scene)).toEqual(scene.state);
    expectReplayAgrees(scene);
    executions += expected.executions;
  });
  fc.assert(property, { seed: 4127, numRuns: 80 });
  expect(executions).toBeGreaterThan(15);
});
