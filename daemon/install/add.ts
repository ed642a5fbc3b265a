import { refusal } from '../../shared/errors.ts';
import type { ParamsOf } from '../../shared/protocol/methods.ts';
import { count } from '../../shared/wording.ts';
import { userHome } from '../caller.ts';
import { folderName } from './lock.ts';
import { pluginsIn, takePlugin } from './marketplace.ts';
import { type FoundSkill, type Installer, skillNamed, skillsIn, takeSkills, withTree } from './offers.ts';
import { addChange, emptyPlan, type Plan } from './plan.ts';
import { parseSource, type Source } from './source.ts';
import type { Tree } from './tree.ts';

/** With no name, all that can be loaded, and the first of each name. */
async function everySkill(tree: Tree, source: Source, { notes }: Plan): Promise<FoundSkill[]> {
  const chosen = new Map<string, FoundSkill>();
  for (const skill of (await skillsIn(tree, source)).filter(({ inner }) => !inner)) {
    const first = chosen.get(folderName(skill.name));
    if (skill.broken) notes.push(`A broken skill is left out. ${skill.broken}`);
    else if (first) notes.push(`${skill.path} is left out, since ${first.path} has the same name.`);
    else chosen.set(folderName(skill.name), skill);
  }
  const plugins = await pluginsIn(tree, source).catch(() => []);
  const names = plugins.slice(0, 100).map(({ name }) => name);
  if (plugins.length > 0)
    notes.push(
      `It has ${count(plugins.length, 'plugin')}. To install one whole, with its commands, agents, hooks and servers, add --plugin and its name: ${names.join(', ')}`,
    );
  if (chosen.size > 0) return [...chosen.values()];
  const where = [source.shown, source.within].filter(Boolean).join('/');
  throw refusal(
    [`${where} has no skill to install. A skill is a folder with a SKILL.md, which is no link.`, ...notes].join('\n'),
  );
}

export async function planAdd(request: ParamsOf<'skills.add'>, installer: Installer): Promise<Plan> {
  const plan = await emptyPlan(installer, request.user);
  const source = parseSource(request.source, installer.cwd, userHome(installer.env));
  const { skills = [], plugins = [] } = request;
  const names = source.skill ? [source.skill, ...skills] : skills;
  const offers = await withTree(source, installer, async (tree) => {
    const found = names.length > 0 ? await skillsIn(tree, source) : [];
    const named = new Set(names.map((name) => skillNamed(name, found, source)));
    const offers = await takeSkills(
      tree,
      named.size + plugins.length > 0 ? [...named] : await everySkill(tree, source, plan),
    );
    for (const name of plugins) offers.push(await takePlugin(tree, source, name, installer));
    return offers;
  });
  for (const offer of new Map(offers.map((offer) => [`${offer.kind} ${offer.name}`, offer])).values())
    await addChange(plan, offer, source, installer);
  return plan;
}
