import type { Given } from '../../../shared/events/run.ts';
import type { Parameter, ParamValue } from '../../../shared/events/skill.ts';
import type { Session } from '../session.ts';
import { floorOf } from './history.ts';
import { parametersOf } from './reading.ts';
import type { Run } from './run.ts';
import { checkValue, type Files, findParameter, fold, isPath } from './values.ts';
import { ENGLISH } from './wording.ts';

type Proposal = { name: string; value: ParamValue; quote: string };

const comparable = (text: string): string => fold(text).replace(/\s+/g, ' ').trim();

export const fileNameOf = (path: ParamValue): string => String(path).split('/').at(-1) ?? '';

const namesEach = (quote: string, paths: readonly ParamValue[]): boolean =>
  paths.every((path) => comparable(quote).includes(comparable(fileNameOf(path))));

/** The newest prompt above the run's floor that holds these words. */
function promptQuoted(
  { flow: { history } }: Session,
  run: Run,
  quote: string,
  parameter: Parameter | undefined,
): number | undefined {
  const floor = Math.max(floorOf(history, run.skill.name), parameter?.history === false ? run.firstPrompt.seq - 1 : 0);
  const words = comparable(quote);
  return words
    ? history.said.findLast(({ seq, text }) => seq > floor && comparable(text).includes(words))?.seq
    : undefined;
}

/** The model only proposes values. The daemon finds where the user said each, or rejects it. */
export function checkProposals(
  state: Session,
  run: Run,
  proposals: readonly Proposal[],
  files: Files,
): { given: Given[]; rejected: string[] } {
  const given: Given[] = [];
  const rejected: string[] = [];
  for (const { name, value, quote } of proposals) {
    const reject = (why: string): number => rejected.push(`${name} was not set: ${why}`);
    const parameter = findParameter(parametersOf(run), name);
    const seq = promptQuoted(state, run, quote, parameter);
    if (!parameter) reject('the skill has no such parameter.');
    else if (seq === undefined) reject(`the user did not type ${JSON.stringify(quote)}.`);
    else if (isPath(parameter) && !namesEach(quote, parameter.list ? String(value).split(',') : [value]))
      reject(`the quote does not name that ${parameter.type}.`);
    else {
      // A value that the user gave and that is wrong is kept, so that no older one is used in its place.
      const checked = checkValue(parameter, value, files);
      given.push({ name: parameter.name, ...checked, seq, via: 'model' });
      if (checked.fault) reject(ENGLISH.fault(checked.fault, String(checked.value), parameter));
    }
  }
  return { given, rejected };
}
