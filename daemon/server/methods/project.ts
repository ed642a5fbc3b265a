import { resolve } from 'node:path';
import { messageOf, refusal } from '../../../shared/errors.ts';
import type { HookView } from '../../../shared/protocol/views.ts';
import { type Caller, refuseFromTool } from '../../caller.ts';
import { withUmask } from '../../files/conditions.ts';
import { isFolder, realPath } from '../../files/real-path.ts';
import { REMEMBERED, removeGrant } from '../../project/grants.ts';
import { projectRoot, repositoryOf, worktreeAround } from '../../project/root.ts';
import { setTrust } from '../../project/trust.ts';
import { skillsFrom } from '../../skills/catalog.ts';
import { readSkill } from '../../skills/parse/definition.ts';
import { SkillFault } from '../../skills/parse/fault.ts';
import { findSession } from '../../store/lookup.ts';
import { type ProjectScan, scanProject } from '../project-scan.ts';
import { checkedOptions, pathFrom } from '../prompts/submission.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

type Methods =
  | 'history'
  | 'skills'
  | `skills.${'show' | 'check' | 'locate' | 'new'}`
  | 'trust'
  | 'permissions'
  | 'doctor'
  | 'backup';

/** The methods that are about the caller's directory and set-up, not about a session. */
export function projectMethods(runtime: Runtime): Pick<Handlers, Methods> {
  const { store, home } = runtime;

  async function directoryOf(session: string | undefined, caller: Caller): Promise<string> {
    const row = session === undefined ? null : await findSession(store, session);
    if (!row || row.imported) return caller.cwd;
    // A worktree that was removed comes back as its repository is now.
    return (!isFolder(row.cwd) && worktreeAround(row.cwd)?.repository) || row.cwd;
  }

  /** Broken settings stop every turn, and need not stop the trust too. */
  async function hooksLetRun({ cwd, env, send }: Caller): Promise<HookView[]> {
    const { hooksByTrust } = await import('./project-hooks.ts');
    const scan = (trusted: boolean): Promise<ProjectScan> => scanProject(home, realPath(cwd), env, {}, trusted);
    try {
      return hooksByTrust(await scan(true), await scan(false));
    } catch (error) {
      await send({ kind: 'notice', text: `Its hooks cannot be listed: ${messageOf(error)}` });
      return [];
    }
  }

  return {
    async history({ session }, caller) {
      const { promptHistory } = await import('./history.ts');
      return promptHistory(store, await directoryOf(session, caller));
    },

    async skills({ session, cwd: given, ...flags }, caller) {
      const cwd =
        given !== undefined && session === undefined ? pathFrom(caller, given) : await directoryOf(session, caller);
      const warnings: string[] = [];
      const catalog = await skillsFrom(home, cwd, caller.env, checkedOptions(flags, caller), warnings);
      for (const text of warnings) await caller.send({ kind: 'notice', text });
      return catalog.views();
    },

    async 'skills.show'({ name }, caller) {
      const { cwd, env } = caller;
      const entry = (await skillsFrom(home, cwd, env)).find(name);
      if (!entry) throw refusal(`there is no skill "${name}" here. "annal skills" lists them.`);
      const read = readSkill(entry.path);
      if (read instanceof SkillFault) throw refusal(read.describe(entry.path));
      const { lockedSource } = await import('../../install/lock.ts');
      const fields = read.definition.flow?.params.map((parameter) => ({ ...parameter, given: null })) ?? null;
      return { fields, source: await lockedSource(realPath(entry.path), caller).catch(() => null) };
    },

    async 'skills.check'({ path }, caller) {
      const { cwd, env } = caller;
      const { checkSkills } = await import('../../skills/check.ts');
      const { checkLocks } = await import('../../install/check.ts');
      const { checked, findings } = await checkSkills({ cwd, path, catalog: await skillsFrom(home, cwd, env) });
      return { checked, findings: [...findings, ...(await checkLocks(path, caller))] };
    },

    async 'skills.locate'({ path, from }, { cwd, env }) {
      const { locateSkills } = await import('../../skills/targets.ts');
      return locateSkills({ cwd, path, catalog: await skillsFrom(home, cwd, env) }, home, from && resolve(cwd, from));
    },

    async 'skills.new'({ name }, { cwd, conditions }) {
      const { scaffoldSkill } = await import('../../skills/scaffold.ts');
      return { path: withUmask(conditions, () => scaffoldSkill(cwd, name)) };
    },

    async trust({ revoke }, caller) {
      refuseFromTool(caller, 'change what is trusted');
      const project = projectRoot(caller.cwd);
      setTrust(home, project, !revoke);
      return { project: repositoryOf(project), trusted: !revoke, hooks: revoke ? [] : await hooksLetRun(caller) };
    },

    async permissions({ revoke }, caller) {
      const { rules, project, warnings } = await scanProject(home, realPath(caller.cwd), caller.env);
      for (const text of warnings) await caller.send({ kind: 'notice', text });
      if (revoke === undefined) return rules;
      const found = rules.findLast(({ rule }) => rule === revoke.trim());
      if (!found) throw refusal(`no rule here is ${JSON.stringify(revoke)}. Give one as "annal permissions" lists it.`);
      if (found.source !== REMEMBERED) throw refusal(`that rule is in ${found.source}. Take it out of that file.`);
      removeGrant(home, project, found.rule);
      return rules.filter((rule) => rule !== found);
    },

    async doctor(_params, caller) {
      const { diagnose } = await import('./doctor.ts');
      return diagnose(runtime, caller);
    },

    async backup(params, { cwd }) {
      const file = resolve(cwd, params.file);
      await store.backup(file);
      return { file };
    },
  };
}
