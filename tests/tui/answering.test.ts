import { expect, test } from 'vitest';
import { Answering } from '../../client/tui/input/answering.ts';
import type { Question } from '../../shared/events/question.ts';

const permission = (id: string, rules: string[] = []): Question => {
  return { id, kind: 'permission', text: 'Allow?', tool: { name: 'Bash', input: {} }, rules };
};
const ask = (...parts: string[][]): Question => {
  const questions = parts.map((labels) => ({ question: 'Which?', options: labels.map((label) => ({ label })) }));
  return { id: 'q', kind: 'ask', text: 'Which?', questions };
};

/** The question appears at 1000 ms. */
function asked(question: Question): Answering {
  const answering = new Answering();
  answering.show(question, 1000);
  return answering;
}

function typed(answering: Answering, text: string, at: number): ReturnType<Answering['enter']> {
  answering.edit('', at);
  answering.edit(text, at);
  return answering.enter(at + 10);
}

test('Enter alone answers nothing, however late', () => {
  expect(asked(permission('q')).enter(60_000)).toBeNull();
});

test('the word yes answers the question on screen at once', () => {
  expect(typed(asked(permission('q')), 'yes', 1001)).toMatchObject({ prompt: { text: 'yes', answers: 'q' } });
});

test.each(['y', 'ok', '1', 'a', '是'])('"%s" is held back just after the question appears', (text) => {
  const answering = asked(permission('q', ['Bash(ls)']));
  expect(typed(answering, text, 1100)?.kind).toBe('hold');
  expect(answering.enter(3000)?.kind).toBe('send');
});

test('an arrow and Enter that were on their way choose nothing', () => {
  const answering = asked(permission('q'));
  answering.move(1, 1050);
  expect(answering.enter(1100)?.kind).toBe('hold');
});

test('a yes begun before the question is held, and a repeating Enter does not get it through', () => {
  const answering = new Answering();
  answering.edit('ye', 900);
  answering.show(permission('q'), 1000);
  answering.edit('yes', 5000);
  const repeats = Array.from({ length: 50 }, (_, i) => answering.enter(5000 + 40 * i)?.kind);
  expect(new Set(repeats)).toEqual(new Set(['hold']));
  expect(answering.enter(9000)).toMatchObject({ prompt: { text: 'yes', answers: 'q' } });
});

test.each([permission('next'), null])('a yes typed for one question does not outlive it', (next) => {
  const answering = asked(permission('q'));
  answering.edit('yes', 3000);
  answering.show(next, 4000);
  expect(answering.enter(9000)?.kind).toBe('hold');
});

test('a choice made with the arrows is forgotten when the question changes', () => {
  const answering = asked(permission('q'));
  answering.move(1, 3000);
  answering.show(permission('next'), 4000);
  expect(answering.enter(9000)).toBeNull();
});

test('a refused yes that is given back is not sent again by a second Enter', () => {
  const answering = asked(permission('next'));
  answering.edit('yes', 1010);
  answering.pause(1010);
  expect(answering.enter(1100)?.kind).toBe('hold');
});

test('"allow for this session" is offered only where there is a rule to grant', () => {
  const remembered = typed(asked(permission('q', ['Bash(ls)'])), '2', 3000);
  expect(remembered).toMatchObject({ prompt: { text: 'yes', remember: 'session' } });
  expect(typed(asked(permission('q')), '2', 3000)).toMatchObject({ prompt: { text: 'no', remember: undefined } });
  expect(typed(asked(permission('q')), 'a', 3000)).toMatchObject({ prompt: { text: 'a', remember: undefined } });
});

test('the parts of an ask are answered in turn, and sent as one', () => {
  const answering = asked(ask(['Red', 'Blue'], []));
  expect(typed(answering, '2', 3000)).toEqual({ kind: 'next' });
  expect(typed(answering, 'large', 4000)).toMatchObject({ prompt: { text: '1. Blue\n2. large', answers: 'q' } });
});

test('a number that is a label means that label', () => {
  expect(typed(asked(ask(['2', '4', '8'])), '2', 3000)).toMatchObject({ prompt: { text: '2' } });
});

test.each(['/deploy', 'see @notes.txt'])('the label "%s" is not sent as if the user had typed it', (label) => {
  expect(typed(asked(ask([label])), '1', 3000)).toMatchObject({ prompt: { text: 'Option 1' } });
});
