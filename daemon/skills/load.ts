import { basename, dirname } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import type { Skill } from '../../shared/events/skill.ts';
import type { HashedFile } from '../../shared/events/values.ts';
import { ruleProblem } from '../../shared/rules.ts';
import { pluginVariables, withFolders } from '../core/expansion/values.ts';
import { hashFile, sha256 } from '../files/hash.ts';
import { inSlices, type Work } from '../files/pace.ts';
import { losesHook, readHooks, untrustedHooks } from '../project/hooks.ts';
import { caveatsOf } from './caveats.ts';
import type { SkillEntry } from './discover.ts';
import { readSkill } from './parse/definition.ts';
import { SkillFault } from './parse/fault.ts';
import { withSigners } from './signers.ts';
import { inside, placeOf, type SkillPath, Survey } from './survey.ts';
import { isSkillFile, type Reached, regularFile, walkFolders } from './walk.ts';

type Loaded = { skill: Skill; bytes: Buffer; modelName: string | null; agentName: string | null; warnings: string[] };

const FILES = 500;

/** Relative paths, the shallowest first, so that a large tree of data does not crowd out the scripts. */
function* filesUnder(root: SkillPath): Work<string[]> {
  const disk = new Survey();
  const paths: string[] = [];
  function* collect({ folder, names }: Reached): Work<boolean> {
    for (const { name } of paths.length > FILES ? [] : disk.children(folder)) {
      if (regularFile(disk, inside(folder, name))) paths.push([...names, name].join('/'));
      if (paths.length > FILES) break;
      yield;
    }
    return paths.length <= FILES;
  }
  if (yield* collect({ folder: root, names: [] })) yield* walkFolders(disk, root, Number.POSITIVE_INFINITY, collect);
  return paths;
}

/** The rest of a skill's folder. A command file has no folder of its own. */
export async function listSkillFiles(skillPath: string): Promise<HashedFile[]> {
  const root = isSkillFile(basename(skillPath)) && placeOf(dirname(skillPath));
  if (!root) return [];
  const paths = (await inSlices(filesUnder(root))).filter((path) => path !== basename(skillPath));
  const files: HashedFile[] = [];
  for (const path of paths.slice(0, FILES).sort()) {
    // A file that is unreadable, or gone by now, can play no part in the run.
    const hash = await hashFile(`${root.path}/${path}`).catch(() => null);
    if (hash !== null) files.push({ path, sha256: hash });
  }
  return files;
}

/** What an untrusted project's skill goes without, in words. */
function untrustedWarnings({ name, allowed_tools, flow, hooks }: Skill): string[] {
  const grants = `The ${flow?.steps ? 'steps and ' : ''}allowed-tools of /${name} grant nothing until this project is trusted: annal trust`;
  return [...(allowed_tools.length > 0 || flow?.steps ? [grants] : []), ...(hooks ? [untrustedHooks(`/${name}`)] : [])];
}

/** Reads a skill for a run. `modelName` and `agentName` are what it asks for, which the caller resolves. */
export async function loadSkill(entry: SkillEntry): Promise<Loaded> {
  const { name, scope, path } = entry;
  const read = readSkill(path, withSigners);
  if (read instanceof SkillFault) throw refusal(read.describe(path));
  const { bytes, definition, cautions } = read;
  const hash = sha256(bytes);
  const plugin = entry.plugin && { root: entry.plugin.root, data: entry.plugin.data };
  const { hooks } = readHooks(definition.fields.hooks, { source: path, root: dirname(path), ...plugin });
  const lacks = caveatsOf(definition)
    .filter(({ isLack }) => isLack)
    .map(({ message }) => `${message}.`);
  const skill: Skill = {
    name,
    description: definition.description,
    scope,
    path,
    sha256: hash,
    blob: hash,
    files: await listSkillFiles(path),
    body: definition.body.text,
    arguments: definition.arguments,
    argument_hint: definition.argument_hint,
    allowed_tools: (losesHook(definition.fields.hooks) ? [] : definition.allowed_tools)
      .filter((rule) => ruleProblem(rule) === null)
      .map((rule) => withFolders(rule, { CLAUDE_SKILL_DIR: dirname(path), ...pluginVariables(plugin) })),
    withheld: null,
    model: null,
    ...(definition.effort && { effort: definition.effort }),
    fork: definition.fork,
    ...(hooks.length > 0 && { hooks }),
    ...(plugin && { plugin }),
    ...(lacks.length > 0 && { lacks }),
    flow: definition.flow,
    pinned: false,
  };
  const untrusted = entry.trusted ? [] : untrustedWarnings(skill);
  return {
    skill: { ...skill, withheld: untrusted.length > 0 ? 'untrusted' : null },
    bytes,
    modelName: definition.model,
    agentName: definition.agent,
    warnings: [...cautions, ...lacks.map((lack) => `${path}: ${lack}`), ...untrusted],
  };
}
