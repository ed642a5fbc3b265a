import type { Hook } from '../../../shared/events/hook.ts';
import type { HookView } from '../../../shared/protocol/views.ts';
import { describeHook } from '../../../shared/wording.ts';
import { readHooks } from '../../project/hooks.ts';
import { readSkill } from '../../skills/parse/definition.ts';
import { SkillFault } from '../../skills/parse/fault.ts';
import type { ProjectScan } from '../project-scan.ts';

function hooksIn({ hooks, agents, catalog, disablesHooks }: ProjectScan): Hook[] {
  const skills = catalog.installed.filter(({ trusted, summary }) => trusted && summary.hasHooks && !disablesHooks);
  const ofSkills = skills.flatMap(({ path }) => {
    const read = readSkill(path);
    return read instanceof SkillFault ? [] : readHooks(read.definition.fields.hooks, { source: path }).hooks;
  });
  return [...hooks, ...ofSkills, ...agents.flatMap(({ persona }) => persona.hooks)];
}

/** The hooks that may run in a project only because it is trusted. */
export function hooksByTrust(trusted: ProjectScan, untrusted: ProjectScan): HookView[] {
  const anyway = new Set(hooksIn(untrusted).map(({ source }) => source));
  return hooksIn(trusted)
    .filter(({ source }) => !anyway.has(source))
    .map((hook) => ({ event: hook.event, matcher: hook.matcher, runs: describeHook(hook), source: hook.source }));
}
