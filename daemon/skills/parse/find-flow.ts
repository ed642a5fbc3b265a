import type { Flow } from '../../../shared/events/skill.ts';
import { nearest } from '../../../shared/nearest.ts';
import { segmentsOf } from '../../core/expansion/segments.ts';
import { SkillFault } from './fault.ts';
import { FLOW_KEY, FLOW_KEYS, readFlow } from './flow.ts';
import { lineAt, lineOfKey, type Section } from './split.ts';
import { type Fields, isFields } from './yaml.ts';

const KEY = /(?:^(?:metadata:)?|\{)[ \t]*(?:- )?["']?(\w[\w./ -]{3,20})["']?[ \t]*[:=]/gm;
const OPENS_FLOW = /^[ \t|>+-]*\s*(?:params|confirm):/;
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
}

function refuseFlowInBody(body: Section): void {
  if (!body.text.includes(FLOW_KEY)) return;
  const stray = segmentsOf(body.text).find(({ kind, text }) => kind === 'prose' && /^\s*annal\.flow:/.test(text));
  if (stray) throw new SkillFault(body.line + stray.line, `${FLOW_KEY} is outside the frontmatter`, PLACE);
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
