import { refusal } from '../../shared/errors.ts';
import { SKILLS_PER_PROMPT } from '../../shared/limits.ts';
import { nearest } from '../../shared/nearest.ts';
import { type Catalog, RESERVED_NAMES, type SkillEntry } from './catalog.ts';

/** With no `skills`, the prompt is sent as typed. `meant` is the name that a mistyped one was near to. */
export type Invocation = { skills: SkillEntry[]; arguments: string; notices: string[]; meant?: string };

/** As against a path, or `/main.ts:12`. */
const QUALIFIED = /^[\p{L}\p{N}_.-]+(?::(?!\d+(?::|$))[\p{L}\p{N}_.-]+)+$/u;

/** What can only have been meant as a plugin's skill must not reach the model as text. */
function refuseUnfound(name: string, catalog: Catalog): void {
  const several = catalog.inPlugins(name);
  if (several.length > 0) throw refusal(`several plugins have /${name}. Type one of: /${several.join(', /')}.`);
  if (!QUALIFIED.test(name) || !catalog.installed.some(({ plugin }) => plugin && name.startsWith(`${plugin.name}:`)))
    return;
  const meant = nearest(name, catalog.names());
  throw refusal(`there is no skill /${name}. ${meant ? `Did you mean /${meant}?` : '"annal skills" lists them.'}`);
}

function nearMiss(name: string, catalog: Catalog): Pick<Invocation, 'notices' | 'meant'> {
  const meant = name.includes('/') ? undefined : nearest(name, [...catalog.names(), ...RESERVED_NAMES]);
  const notice = `/${name} is not a skill, and is passed on as text.`;
  if (meant !== undefined) return { notices: [`${notice} Did you mean /${meant}?`], meant };
  return { notices: QUALIFIED.test(name) ? [`${notice} If it is a plugin's, enable that or give --plugin-dir.`] : [] };
}

/** Why a skill cannot follow those before it, if it cannot. */
function obstacle({ name, summary }: SkillEntry, first: SkillEntry): string | undefined {
  if (first.summary.alone) return `/${first.name} has ${first.summary.alone} and runs alone`;
  if (summary.broken) return undefined;
  if (summary.alone) return `/${name} has ${summary.alone} and runs alone`;
  return summary.userInvocable ? undefined : `/${name} has "user-invocable: false"`;
}

function refuseUntypable({ name, path, summary }: SkillEntry): void {
  if (summary.broken) throw refusal(summary.broken);
  if (summary.userInvocable) return;
  throw refusal(`/${name} cannot be typed: ${path} has "user-invocable: false". Ask for it in words instead.`);
}

/** Reads the `/skills` at the start of a prompt. All that follows them is the arguments of each. */
export function parseInvocation(text: string, catalog: Catalog): Invocation {
  const skills: SkillEntry[] = [];
  let rest = text.trim();
  const end = (notices: string[]): Invocation => ({ skills, arguments: rest, notices });
  for (;;) {
    const [token = '', name] = /^\/(\S+)\s*/.exec(rest) ?? [];
    if (name === undefined || RESERVED_NAMES.includes(name)) return end([]);
    const skill = catalog.find(name);
    if (!skill) {
      refuseUnfound(name, catalog);
      return { ...end([]), ...nearMiss(name, catalog) };
    }
    const reason = skills[0] && obstacle(skill, skills[0]);
    if (reason) return end([`${reason}, so /${name} and all after it are passed on as arguments.`]);
    refuseUntypable(skill);
    if (skills.length === SKILLS_PER_PROMPT) {
      throw refusal(`The prompt has more than ${SKILLS_PER_PROMPT} skills. Split it into several prompts.`);
    }
    skills.push(skill);
    rest = rest.slice(token.length);
  }
}
