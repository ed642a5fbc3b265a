// A flow's secrets. They are taken out of a client's environment, and handed to that flow's own commands alone.
import { refusal } from '../../shared/errors.ts';
import type { Skill } from '../../shared/events/skill.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { parseAssignments } from '../core/flow/assignments.ts';
import { findParameter } from '../core/flow/values.ts';
import type { Session } from '../core/session.ts';
import type { Prompt } from '../core/turn/turn.ts';
import { canBeMasked, type Masker, maskerFor } from '../files/mask.ts';

/** What a client brought: `secrets` by their variables, and the rest. */
export type Variables = { env: Environment; secrets: Environment; masker: Masker };

export const secretsInUse = ({ flow }: Session): string[] =>
  flow.runs.flatMap(({ skill }) => skill.flow?.secrets?.map(({ env }) => env) ?? []);

/** For a command that is no prompt, and so has no `Sender`. */
export function maskerIn(state: Session, env: Environment): Masker {
  const masker = maskerFor(env);
  masker.hide(secretsInUse(state).flatMap((name) => env[name] ?? []));
  return masker;
}

/** `names` are the variables that hold secrets. The masker learns their values. */
export function setSecretsApart(whole: Environment, names: readonly string[], masker: Masker): Variables {
  if (names.length === 0) return { env: whole, secrets: {}, masker };
  const part = (isSecret: boolean): Environment =>
    Object.fromEntries(Object.entries(whole).filter(([name]) => names.includes(name) === isSecret));
  const secrets = part(true);
  masker.hide(Object.values(secrets));
  return { env: part(false), secrets, masker };
}

/** The variables for a skill's own commands: each secret by its own name, and by the one that it came under. */
export function secretsFor({ name: skill, flow }: Skill, { env, secrets, masker }: Variables): Environment {
  const pairs = (flow?.secrets ?? []).flatMap(({ name, env: variable, required }) => {
    // A skill that is newer than the prompt has had nothing set apart for it.
    const value = secrets[variable] ?? env[variable] ?? '';
    if (!value && required)
      throw refusal(`/${skill} takes its secret "${name}" from ${variable}, which is not set. Set it, and try again.`);
    if (value && !canBeMasked(value))
      throw refusal(
        `${variable} cannot be masked, so /${skill} is not run with it. A secret has 8 to 8,192 characters.`,
      );
    masker.hide([value]);
    return [name, variable].map((key) => [key, value]);
  });
  return Object.fromEntries(pairs);
}

/** Before the prompt is stored. */
export function refuseTypedSecret(
  { text, values = {} }: Pick<Prompt, 'text' | 'values'>,
  { name: skill, flow }: Skill,
): void {
  if (!flow?.secrets) return;
  for (const name of [...Object.keys(values), ...parseAssignments(text).assignments.map((one) => one.name)]) {
    const secret = findParameter(flow.secrets, name) ?? flow.secrets.find(({ env }) => env === name);
    if (secret)
      throw refusal(
        `"${secret.name}" is a secret of /${skill}, and is never typed. Nothing was stored. Leave it out, and set ${secret.env}.`,
      );
  }
}
