import type { Flow, Parameter } from '../../../shared/events/skill.ts';
import { SkillFault, suggest } from './fault.ts';
import { type Blame, readNumber, readParameter, refuseUnknownKeys } from './parameter.ts';
import { lineOfKey, type Section } from './split.ts';
import { type Fields, isFields, readYaml } from './yaml.ts';

export const FLOW_KEY = 'annal.flow';
export const FLOW_KEYS = ['params', 'confirm', 'estimate'];

function blameUnder(header: Section, ...parents: string[]): Blame {
  return (key, message, fix) => new SkillFault(lineOfKey(header, FLOW_KEY, ...parents, key), message, fix);
}

function readParams(declared: unknown, header: Section): Parameter[] {
  const fields = declared ?? {};
  if (!isFields(fields)) {
    throw blameUnder(header)('params', '"params" is not a map', 'Give each a line, such as goal: {type: string}.');
  }
  const seen = new Set<string>();
  return Object.entries(fields).map(([name, parameter]) => {
    const blame = blameUnder(header, 'params', name);
    // Typed keys bind in any letter case, so the two could not be told apart.
    if (seen.has(name.toLowerCase())) throw blame(name, `"${name}" is declared in two letter cases`, 'Rename one.');
    seen.add(name.toLowerCase());
    return readParameter(name, parameter, blame);
  });
}

function readConfirm(fields: Fields, params: readonly Parameter[], blame: Blame): string | null {
  if (!('confirm' in fields)) return null;
  const { confirm } = fields;
  if (typeof confirm !== 'string' || /^(?:true|false|yes|no|)$/i.test(confirm.trim())) {
    throw blame(
      'confirm',
      '"confirm" is not the text of a question',
      'Write the question in quotes, or remove the key.',
    );
  }
  const known = [...params.map(({ name }) => name), 'estimate'];
  for (const [, name = ''] of confirm.matchAll(/\{([\p{ID_Continue}-]+)\}/gu)) {
    if (!known.includes(name))
      throw blame('confirm', `{${name}} in "confirm" names no parameter`, suggest(name, known));
  }
  return confirm.trim();
}

function readEstimate(written: unknown, blame: Blame): number | null {
  if (written === undefined || written === null) return null;
  const seconds = readNumber(written);
  if (seconds !== undefined && seconds >= 0) return seconds;
  throw blame('estimate', '"estimate" is not a number of seconds', 'Write it as estimate: 30.');
}

/** Reads the value of `annal.flow`, a YAML string or the same as a map. Nothing in it is forgiven. */
export function readFlow(declared: unknown, header: Section): Flow {
  const blame = blameUnder(header);
  const line = lineOfKey(header, FLOW_KEY) + 1;
  const fields = typeof declared === 'string' ? readYaml({ text: declared, line }, FLOW_KEY) : declared;
  if (!isFields(fields) || Object.keys(fields).length === 0) {
    throw blame(FLOW_KEY, `${FLOW_KEY} declares nothing`, 'Indent "params" or "confirm" under it.');
  }
  refuseUnknownKeys(fields, FLOW_KEYS, FLOW_KEY, blame);
  const params = readParams(fields.params, header);
  return { params, confirm: readConfirm(fields, params, blame), estimate: readEstimate(fields.estimate, blame) };
}
