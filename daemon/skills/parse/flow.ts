import type { Flow, Parameter } from '../../../shared/events/skill.ts';
import { nearest } from '../../../shared/nearest.ts';
import { segmentsOf } from '../../core/expansion/segments.ts';
import { keyLine, lineAt, lineOfKey, type Section, SkillFault, suggest } from './fault.ts';
import { type Blame, readNumber, readParameter, refuseUnknownKeys } from './parameter.ts';
import { type Fields, isFields, readYaml } from './yaml.ts';

export const FLOW_KEY = 'annal.flow';
/** The key as it is mistyped, or escaped as Markdown. */
export const FLOW_SPELLING = /annal\\?[._]flow/i;
const FLOW_KEYS = ['params', 'confirm', 'estimate'];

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
  const known = new Set([...params.map(({ name }) => name), 'estimate']);
  for (const [, name = ''] of confirm.matchAll(/\{([\p{ID_Continue}-]+)\}/gu)) {
    if (!known.has(name))
      throw blame('confirm', `{${name}} in "confirm" names no parameter`, suggest(name, [...known]));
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
function readFlow(declared: unknown, header: Section): Flow {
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

const KEY = /(?:^(?:metadata:)?|\{)[ \t]*(?:- )?["']?(\w[\w./ -]{3,20})["']?[ \t]*[:=]/gm;
const OPENS_FLOW = /^[ \t|>+-]*\s*(?:params|confirm):/;
const FLOW_AS_KEY = new RegExp(`(?:${FLOW_SPELLING.source})["']?\\s?[:=：]`, 'i');
const FLOW_LINE = keyLine(FLOW_SPELLING);
const PLACE = `Declare it as "${FLOW_KEY}: |", indented under "metadata:" in the frontmatter.`;

function isMeantAsFlow(key: string, after: string): boolean {
  if (/^annal(?:$|[._/ -])/i.test(key)) return true;
  if (/flow$/i.test(key) && OPENS_FLOW.test(after)) return true;
  return /^an/i.test(key) && nearest(key, [FLOW_KEY]) !== undefined;
}

function refuseMisspeltFlow(header: Section): void {
  for (const { 0: written, 1: key = '', index } of header.text.matchAll(KEY)) {
    const end = index + written.length;
    if (!isMeantAsFlow(key.trim(), header.text.slice(end, end + 100))) continue;
    throw new SkillFault(lineAt(header, index), `"${key}" is not read as a flow where it stands`, PLACE);
  }
  const mention = header.text.search(FLOW_AS_KEY);
  if (mention === -1) return;
  const fix = `${PLACE} If no flow is meant, remove the word.`;
  throw new SkillFault(lineAt(header, mention), `"${FLOW_KEY}" is not read as a flow where it stands`, fix);
}

function refuseFlowInBody(body: Section): void {
  if (!FLOW_SPELLING.test(body.text)) return;
  for (const { kind, text, at } of segmentsOf(body.text, { knowsCodeSpans: true })) {
    const stray = kind === 'prose' ? text.search(FLOW_LINE) : -1;
    if (stray !== -1) throw new SkillFault(lineAt(body, at + stray), `${FLOW_KEY} is outside the frontmatter`, PLACE);
  }
}

function refuseOutdentedKeys(outer: Fields, header: Section): void {
  const key = FLOW_KEYS.find((name) => name in outer);
  if (key) throw new SkillFault(lineOfKey(header, key), `"${key}" is outside ${FLOW_KEY}`, 'Indent it further.');
}

/** The skill's flow, if it has one. Whatever looks like a flow gone astray breaks the skill, or it would run ungated. */
export function findFlow(fields: Fields, header: Section, body: Section): Flow | null {
  const metadata = isFields(fields.metadata) ? fields.metadata : {};
  if (FLOW_KEY in metadata) {
    refuseOutdentedKeys({ ...fields, ...metadata }, header);
    return readFlow(metadata[FLOW_KEY], header);
  }
  refuseMisspeltFlow(header);
  refuseFlowInBody(body);
  return null;
}
