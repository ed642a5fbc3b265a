// Compares a turn with what its case expects.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { glimpse } from '../../shared/escape.ts';
import type { Event } from '../../shared/events/index.ts';
import type { RunView, TurnEnd } from '../../shared/protocol/views.ts';
import { decodeText } from '../../shared/text.ts';
import { count, describeCall } from '../../shared/wording.ts';
import type { Expectations } from './case.ts';
import { ofType } from './log.ts';
import { matches } from './match.ts';

export type Mismatch = { key: string; expected: string; found: string };

export type Observed = {
  end: TurnEnd;
  /** The skill's latest run so far, and its output folder. */
  run: RunView | undefined;
  outputs: string | undefined;
  project: string;
  /** Those of this turn, its subagents' too. */
  events: Event[];
  /** The text of each request that it made. */
  requests: string[];
};

const NOTHING = 'nothing';
const LONGEST = 1000;

function quoted(value: unknown): string {
  if (value === undefined || value === null) return NOTHING;
  const text = JSON.stringify(value);
  return text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text;
}

export const textAt = (path: string): string | null =>
  existsSync(path) ? (statSync(path).isFile() ? decodeText(readFileSync(path)) : '') : null;

const exitOf = ({ exit, error, result: { question } }: TurnEnd): string =>
  `${exit}${error ? `: ${error}` : question ? `, asking: ${glimpse(question.text)}` : ''}`;

export function mismatches(expect: Expectations, observed: Observed): Mismatch[] {
  const { end, run, events, requests } = observed;
  const { question } = end.result;
  const found: Mismatch[] = [];
  const check = (key: string, holds: boolean, expected: string, actual: string): void => {
    if (!holds) found.push({ key, expected, found: actual });
  };
  const match = (key: string, wanted: unknown, actual: unknown): void =>
    check(key, matches(wanted, actual), wanted === '' ? 'it to be there' : quoted(wanted), quoted(actual));
  const matchEach = (key: string, wanted: object | undefined, actual: (name: string) => unknown): void => {
    for (const [name, value] of Object.entries(wanted ?? {})) match(`${key}.${name}`, value, actual(name));
  };
  const matchFiles = (key: 'files' | 'outputs', folder: string | undefined): void => {
    for (const [name, patterns] of Object.entries(expect[key] ?? {})) {
      const text = folder && textAt(join(folder, name));
      for (const pattern of patterns ?? [null]) match(`${key}.${name}`, pattern, text);
    }
  };

  // A turn that fails is never passed over in silence.
  const exits = expect.exit === undefined ? [0, 3] : [expect.exit];
  check('exit', exits.includes(end.exit), exits.join(' or '), exitOf(end));
  const asked = question ? `${question.kind}: ${glimpse(question.text)}` : 'none';
  if (expect.question) check('question', expect.question === (question?.kind ?? 'none'), expect.question, asked);
  if (expect.missing) {
    const [wanted, actual] = [quoted(expect.missing.toSorted()), quoted(run?.missing.toSorted())];
    check('missing', wanted === actual, wanted, actual);
  }
  if (expect.phase) match('phase', expect.phase, run?.phase);
  matchEach('params', expect.params, (name) => run?.params[name]?.value);
  matchEach('steps', expect.steps, (name) => run?.steps.find((step) => step.name === name)?.status);
  matchEach('state', expect.state, (name) => run?.state[name]);
  for (const text of expect.reply ?? [])
    match('reply', text, [end.result.result, question?.text].filter(Boolean).join('\n'));
  for (const text of expect.sent ?? []) {
    const isSent = requests.some((request) => matches(text, request));
    check(
      'sent',
      isSent,
      quoted(text),
      requests.length > 0 ? `${count(requests.length, 'request')} without it` : 'no request',
    );
  }
  const calls = ofType(events, 'tool.started').map(({ data }) => data);
  for (const tool of expect.called ?? []) {
    const refused = ofType(events, 'tool.refused').find(({ data }) => data.name === tool);
    const others = [...new Set(calls.map(({ name }) => name))].join(', ') || 'no call';
    check(
      'called',
      calls.some(({ name }) => name === tool),
      tool,
      refused ? `it was refused: ${refused.data.reason}` : others,
    );
  }
  for (const tool of expect.not_called ?? []) {
    const call = calls.find(({ name }) => name === tool);
    if (call) found.push({ key: 'not_called', expected: `no ${tool}`, found: describeCall(call) });
  }
  matchFiles('files', observed.project);
  matchFiles('outputs', observed.outputs);
  return found;
}
