import { existsSync } from 'node:fs';
import { refusal } from '../../../shared/errors.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import type { Model } from '../../../shared/events/values.ts';
import { KEPT_SKILL_BYTES } from '../../../shared/limits.ts';
import { folderOf } from '../../core/expansion/values.ts';
import type { Run } from '../../core/flow/run.ts';
import { hashFile } from '../../files/hash.ts';
import { isSkillCopy } from '../../files/home-folders.ts';
import { modelForSkill } from '../../models/choose.ts';
import { requirePrice } from '../../models/prices.ts';
import { canSearch } from '../../models/providers.ts';
import { disabledHooks } from '../../project/hooks.ts';
import type { Catalog, SkillEntry } from '../../skills/catalog.ts';
import { keepFiles } from '../../skills/keep.ts';
import { listSkillFiles, loadSkill } from '../../skills/load.ts';
import { SkillFault } from '../../skills/parse/fault.ts';
import { makeDataFolder } from '../../skills/plugins/plugin.ts';
import { withSigners } from '../../skills/signers.ts';
import { findAgent } from '../agents/choice.ts';
import { agentTextIn, deniedIn, type ProjectScan } from '../project-scan.ts';
import type { EffectContext, Sender } from './context.ts';

export type SkillSource = Pick<EffectContext, 'store' | 'blobs' | 'home'> &
  Pick<Sender, 'masker'> & { scan: ProjectScan; model: Model | null; options: TurnOptions };

/** A plugin's skill means its own plugin's agent first. */
function agentOf({ plugin }: SkillEntry, name: string, scan: ProjectScan): ReturnType<typeof findAgent> {
  const own = plugin && scan.agents.find(({ persona }) => persona.name === `${plugin.name}:${name}`);
  return own ?? findAgent(scan, name);
}

/** Reads a skill for a run: keeps its bytes, and fills in what depends on the provider and on earlier runs. */
export async function readSkill(entry: SkillEntry, source: SkillSource): Promise<{ skill: Skill; warnings: string[] }> {
  const { options, scan } = source;
  const { skill, bytes, agentName, warnings, ...asked } = await loadSkill(entry);
  const lack = (text: string): null => {
    skill.lacks = [...(skill.lacks ?? []), text];
    warnings.push(`/${skill.name}: ${text}`);
    return null;
  };
  const found = agentName === null ? null : agentOf(entry, agentName, scan);
  const agent = found && 'problem' in found ? lack(`it runs without its agent, since ${found.problem}`) : found;
  if (agent) {
    const system = agentTextIn(scan, agent, options);
    skill.persona = { ...agent.persona, system: system.text };
    if (agent.effort) skill.effort ??= agent.effort;
    warnings.push(...agent.warnings, ...system.warnings);
  }
  if (skill.hooks && scan.disablesHooks) {
    delete skill.hooks;
    warnings.push(disabledHooks(`/${skill.name}`));
  }
  if (source.model && !canSearch(source.model) && /\bWebSearch\b/.test(`${skill.allowed_tools} ${skill.body}`))
    lack(`it names WebSearch, and the provider of ${source.model.name} has no search.`);
  makeDataFolder(skill.plugin, bytes.toString());
  const modelName = asked.modelName ?? agent?.model;
  const blob = await source.blobs.keep(source.masker.bytes(bytes));
  const model = modelName && source.model ? modelForSkill(modelName, source.model, scan.preferences) : null;
  if (model && options.model === undefined)
    requirePrice(model, options.max_budget_usd, `, the model of /${skill.name},`);
  const median = skill.flow && (await source.store.medianSeconds(skill.name));
  const flow = skill.flow && { ...skill.flow, estimate: median === null ? skill.flow.estimate : Math.ceil(median) };
  return { skill: await withKeptFiles({ ...skill, blob, model, flow }, source), warnings };
}

async function withKeptFiles({ kept: _before, ...skill }: Skill, source: SkillSource): Promise<Skill> {
  const bounds = { bytes: KEPT_SKILL_BYTES, isDenied: deniedIn(source.scan, source.options) };
  const kept = await keepFiles(folderOf(skill), skill.files, bounds, source);
  return kept.length > 0 ? { ...skill, kept } : skill;
}

/** A recorded skill goes by the signers of today, where it is still installed. */
function withSignersOfToday(known: Skill, catalog: Catalog): Skill {
  const path = known.origin ?? known.path;
  if (catalog.find(known.name)?.path !== path) return known;
  try {
    return { ...known, flow: withSigners({ flow: known.flow, header: { text: '', line: 1 } }, path) };
  } catch (error) {
    throw error instanceof SkillFault ? refusal(error.describe(path)) : error;
  }
}

/** A rerun's copy has links for the files that were not kept, which a listing passes over. */
async function filesOfPinned(skill: Skill): Promise<Skill['files']> {
  const files = await listSkillFiles(skill.path);
  for (const { path } of skill.origin === undefined ? [] : skill.files) {
    if (files.some((file) => file.path === path) || path.split('/').includes('..')) continue;
    const sha256 = await hashFile(`${folderOf(skill)}/${path}`).catch(() => null);
    if (sha256) files.push({ path, sha256 });
  }
  return files.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The skill of a run that waits, as it is now. Of a pinned skill, only the folder can have changed, and its signers with that. */
export async function rereadSkill(known: Skill, source: SkillSource): Promise<Skill> {
  const { catalog } = source.scan;
  const entry = catalog.find(known.name);
  if (known.pinned) {
    const isHere = entry?.path === known.path || isSkillCopy(source.home, folderOf(known));
    const skill = withSignersOfToday(known, catalog);
    return isHere ? withKeptFiles({ ...skill, files: await filesOfPinned(known) }, source) : skill;
  }
  if (!entry) throw refusal(`/${known.name} is waiting, but ${known.path} is gone. Put it back, or send "cancel".`);
  const { skill } = await readSkill(entry, source);
  const parts = { flow: [known.flow, skill.flow], steps: [known.flow?.steps, skill.flow?.steps] };
  for (const [part, [had, has]] of Object.entries(parts)) {
    if (Boolean(had) !== Boolean(has))
      throw refusal(
        `${skill.path} has ${has ? 'gained' : 'lost'} its ${part} since this run began. Type the skill again, or send "cancel".`,
      );
  }
  return skill;
}

/** A run that has begun keeps its skill's text, under the trust of today. The notices say what that means to it. */
export async function asResumed(
  { skill: known, outputs }: Run,
  { catalog, trusted }: ProjectScan,
): Promise<{ skill: Skill; notices: string[] }> {
  const entry = catalog.find(known.name);
  const isTrusted = entry?.path === (known.origin ?? known.path) ? entry.trusted : trusted || known.scope !== 'project';
  const isSame = (await hashFile(known.path).catch(() => null)) === known.sha256;
  const gone = outputs.find(({ path }) => !existsSync(path));
  const granted = isSame && !known.origin && known.withheld === 'untrusted' ? null : known.withheld;
  return {
    skill: { ...known, withheld: isTrusted ? granted : (known.withheld ?? 'untrusted') },
    notices: [
      ...(isSame
        ? []
        : [`${known.path} has changed. This run keeps the steps that it began with; a new run has the new ones.`]),
      ...(gone ? [`Outputs of this run are not on this machine, or no longer, such as ${gone.path}`] : []),
    ],
  };
}
