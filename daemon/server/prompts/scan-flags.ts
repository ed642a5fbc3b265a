// `--plugin-dir`, `--settings`, `--agents` and `--sandbox`: how they are recorded, and how they pass to the prompts that carry work on.
import { refusal } from '../../../shared/errors.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import { isObject, nestsDeeper, parseJson } from '../../../shared/json.ts';
import { NESTING } from '../../../shared/limits.ts';
import { gatedRuns, restartableRuns } from '../../core/flow/state.ts';
import type { Session } from '../../core/session.ts';
import { goesOn, intentOf } from '../../core/steps/intents.ts';
import { controlOf, isAside, resumesTurn } from '../../core/turn/control.ts';
import type { Prompt } from '../../core/turn/turn.ts';
import { credentialsInJson } from '../../files/credentials.ts';
import { MASK } from '../../files/mask.ts';
import { isInline, parseJsonDocument } from '../../project/read-file.ts';
import type { ProjectScan, ScanFlags } from '../project-scan.ts';

const NAMES = { plugin_dirs: '--plugin-dir', settings: '--settings', agents: '--agents' };

export const scanFlagsOf = ({ plugin_dirs, settings, agents, sandbox }: TurnOptions): ScanFlags => ({
  ...(plugin_dirs && { plugin_dirs }),
  ...(settings !== undefined && { settings }),
  ...(agents && { agents }),
  ...(sandbox !== undefined && { sandbox }),
});

/** A rule or a prompt that only looks like a credential must not be masked. */
function credentialsIn(json: unknown): string[] {
  if (!isObject(json) || nestsDeeper(json, NESTING)) return [];
  const { permissions, prompt, description, tools, disallowedTools, model, models, ...rest } = json;
  return credentialsInJson(rest);
}

/** A value of `--settings` as the log may hold it: the mask in place of JSON that has a credential, or may have. */
export function recordedSettings(settings: string): string {
  if (!isInline(settings)) return settings;
  const json = parseJson(settings);
  return json === undefined || nestsDeeper(json, NESTING) || credentialsIn(json).length > 0 ? MASK : settings;
}

export async function credentialsOfFlags({ settings, agents = {} }: ScanFlags): Promise<string[]> {
  const document =
    settings && isInline(settings) ? await parseJsonDocument('--settings', { text: settings, cautions: [] }) : null;
  return [document?.read(document.root), ...Object.values(agents)].flatMap(credentialsIn);
}

const MOST_HELD = 256;

/** The flags that the log has masked, by session and prompt. */
const held = new Map<string, ScanFlags>();

const isMasked = (value: unknown): boolean => JSON.stringify(value).includes(MASK);

export function holdIfMasked(
  session: string,
  { seq, options }: Pick<Prompt, 'seq' | 'options'>,
  flags: ScanFlags,
): void {
  if (isMasked(scanFlagsOf(options))) held.set(`${session}:${seq}`, flags);
  for (const old of [...held.keys()].slice(0, -MOST_HELD)) held.delete(old);
}

/** The prompt that began what this one carries on, unless it starts with a skill. A paused turn keeps all of its flags. */
function originOf(state: Session, prompt: Prompt): { seq: number; flags: ScanFlags; keeps: boolean } | null {
  const control = controlOf(state, prompt);
  if (control === 'cancel' || isAside(prompt)) return null;
  const intent = intentOf(state, prompt);
  const first = state.turns.turn?.prompt;
  if (!intent && first && resumesTurn(state, prompt, false))
    return { seq: first.seq, flags: scanFlagsOf(first.options), keeps: true };
  const waiting = control === 'start_over' ? restartableRuns(state.flow) : gatedRuns(state.flow);
  const run = intent ? goesOn(intent) && intent.run : waiting[0];
  // What an imported log says must not bring hooks or rules to this machine.
  return run && !run.inherited
    ? { seq: run.firstPrompt.seq, flags: scanFlagsOf(run.firstPrompt.options), keeps: false }
    : null;
}

/** Scans for a prompt whose `options` are not masked yet. An answer sees what the prompt that led to its question saw. */
export async function scanFor(
  state: Session,
  prompt: Prompt,
  scan: (flags: ScanFlags) => Promise<ProjectScan>,
): Promise<ProjectScan> {
  const given = scanFlagsOf(prompt.options);
  const origin = originOf(state, prompt);
  if (!origin || Object.keys(origin.flags).length === 0) return scan(given);
  const typed = /^\s*\/(\S+)/.exec(prompt.text)?.[1];
  const own = typed !== undefined && !controlOf(state, prompt) && (await scan(given));
  if (own && (typed.includes(':') || own.catalog.find(typed))) return own;

  const begun = held.get(`${state.id}:${origin.seq}`) ?? origin.flags;
  const whole = Object.fromEntries(Object.entries(begun).filter(([, value]) => !isMasked(value)));
  const flags: ScanFlags = origin.keeps ? { ...given, ...whole } : { ...whole, ...given };
  const lost = Object.entries(NAMES).find(([key]) => key in begun && !(key in flags))?.[1];
  if (!lost) return scan(flags);
  throw refusal(
    `the ${lost} of the prompt that this goes on from held a credential, so it was not stored, and this daemon does not have it. ` +
      `Answer again with the same ${lost}, or send /cancel.`,
  );
}
