import { refusal } from '../../../shared/errors.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import type { Model } from '../../../shared/events/values.ts';
import { modelForSkill, type Preferences } from '../../models/choose.ts';
import { requirePrice } from '../../models/prices.ts';
import type { Catalog, SkillEntry } from '../../skills/catalog.ts';
import { listSkillFiles, loadSkill } from '../../skills/load.ts';
import type { EffectContext, Sender } from './context.ts';

export type SkillSource = Pick<EffectContext, 'store' | 'blobs'> &
  Pick<Sender, 'masker'> & { preferences: Preferences; model: Model | null; options: TurnOptions };

/** Reads a skill for a run: keeps its bytes, and fills in what depends on the provider and on earlier runs. */
export async function readSkill(entry: SkillEntry, source: SkillSource): Promise<{ skill: Skill; warnings: string[] }> {
  const { skill, bytes, modelName, warnings } = await loadSkill(entry);
  const blob = await source.blobs.keep(source.masker.bytes(bytes));
  const model = modelName && source.model ? modelForSkill(modelName, source.model, source.preferences) : null;
  const { options } = source;
  if (model && options.model === undefined)
    requirePrice(model, options.max_budget_usd, `, the model of /${skill.name},`);
  const median = skill.flow && (await source.store.medianSeconds(skill.name));
  const flow = skill.flow && { ...skill.flow, estimate: median === null ? skill.flow.estimate : Math.ceil(median) };
  return { skill: { ...skill, blob, model, flow }, warnings };
}

/** The skill of a run that waits, as it is now. Of a pinned skill, only the folder can have changed. */
export async function rereadSkill(known: Skill, catalog: Catalog, source: SkillSource): Promise<Skill> {
  const entry = catalog.find(known.name);
  if (known.pinned) return entry?.path === known.path ? { ...known, files: await listSkillFiles(known.path) } : known;
  if (!entry) throw refusal(`/${known.name} is waiting, but ${known.path} is gone. Put it back, or send "cancel".`);
  const { skill } = await readSkill(entry, source);
  if (Boolean(skill.flow) === Boolean(known.flow)) return skill;
  throw refusal(
    `${skill.path} has ${skill.flow ? 'gained' : 'lost'} its flow since this run began. Type the skill again, or send "cancel".`,
  );
}
