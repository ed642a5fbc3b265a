import type { Flow, Parameter, Secret } from '../../../shared/events/skill.ts';
import { nearest } from '../../../shared/nearest.ts';
import { segmentsOf } from '../../core/expansion/segments.ts';
import { keyLine, lineAt, lineOfKey, type Section, SkillFault, sectionFrom } from './fault.ts';
import {
  type Blame,
  blameUnder,
  readNumber,
  readParameter,
  readSecret,
  readTemplate,
  refuseUnknownKeys,
} from './parameter.ts';
import { readProcedure } from './steps.ts';
import { type Fields, isFields, readYaml } from './yaml.ts';

export const FLOW_KEY = 'annal.flow';
/** The key as it is mistyped, or escaped as Markdown. */
export const FLOW_SPELLING = /annal\\?[._]flow/i;
const FLOW_KEYS = ['params', 'confirm', 'estimate', 'lock', 'steps', 'on_failure'];

function readParams(declared: unknown, header: Section): { params: Parameter[]; secrets: Secret[] } {
  const fields = declared ?? {};
  if (!isFields(fields)) {
    throw blameUnder(header, FLOW_KEY)(
      'params',
      '"params" is not a map',
      'Give each a line, such as goal: {type: string}.',
    );
  }
  const seen = new Set<string>();
  const [params, secrets]: [Parameter[], Secret[]] = [[], []];
  for (const [name, parameter] of Object.entries(fields)) {
    const blame = blameUnder(header, FLOW_KEY, 'params', name);
    // Typed keys bind in any letter case, so the two could not be told apart.
    if (seen.has(name.toLowerCase())) throw blame(name, `"${name}" is declared in two letter cases`, 'Rename one.');
    seen.add(name.toLowerCase());
    if (isFields(parameter) && parameter.type === 'secret') secrets.push(readSecret(name, parameter, blame));
    else params.push(readParameter(name, parameter, blame));
  }
  return { params, secrets };
}

function readEstimate(written: unknown, blame: Blame): number | null {
  if (written === undefined || written === null) return null;
  const seconds = readNumber(written);
  if (seconds !== undefined && seconds >= 0) return seconds;
  throw blame('estimate', '"estimate" is not a number of seconds', 'Write it as estimate: 30.');
}

/** Reads the value of `annal.flow`, a YAML string or the same as a map. Nothing in it is forgiven. */
function readFlow(declared: unknown, header: Section): Flow {
  const blame = blameUnder(header, FLOW_KEY);
  const line = lineOfKey(header, FLOW_KEY) + 1;
  const fields = typeof declared === 'string' ? readYaml({ text: declared, line }, FLOW_KEY) : declared;
  if (!isFields(fields) || Object.keys(fields).length === 0) {
    throw blame(FLOW_KEY, `${FLOW_KEY} declares nothing`, 'Indent "params" or "confirm" under it.');
  }
  refuseUnknownKeys(fields, FLOW_KEYS, FLOW_KEY, blame);
  const { params, secrets } = readParams(fields.params, header);
  const names = params.map(({ name }) => name);
  return {
    params,
    confirm: 'confirm' in fields ? readTemplate(fields, 'confirm', 'question', [...names, 'estimate'], blame) : null,
    estimate: readEstimate(fields.estimate, blame),
    ...(secrets.length > 0 && { secrets }),
    ...('lock' in fields && { lock: readTemplate(fields, 'lock', 'name', names, blame) }),
    ...readProcedure(fields, { params, secrets }, sectionFrom(header, FLOW_KEY)),
  };
}

const KEY = /(?:^(?:metadata:)?|\{)[ \t]*(?:- )?["']?(\w[\w./ -]{3,20})["']?[ \t]*[:=]/gm;
const OPENS_FLOW = /^[ \t|>+-]*\s*(?:params|confirm|steps):/;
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
  // Metadata may well have words under "steps" for its own ends.
  const key = FLOW_KEYS.find((name) => name in outer && !(name === 'steps' && typeof outer[name] === 'string'));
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
