// What a skill or plugin would be granted or would run, as found by the readers that will load it.
import { rm } from 'node:fs/promises';
import { relative } from 'node:path';
import type { Flow } from '../../shared/events/skill.ts';
import type { SkillGrant } from '../../shared/protocol/views.ts';
import { segmentsOf } from '../core/expansion/segments.ts';
import { temporaryPath } from '../files/home-folders.ts';
import { inSlices } from '../files/pace.ts';
import { readSkill } from '../skills/parse/definition.ts';
import { SkillFault } from '../skills/parse/fault.ts';
import { Survey } from '../skills/survey.ts';
import { skillIn } from '../skills/walk.ts';
import type { Installer, Offer } from './offers.ts';
import { writeFiles } from './tree.ts';

export type Grant = Omit<SkillGrant, 'is_new'>;
type Row = [Grant['kind'], string];

const inlineCommands = (text: string): Row[] =>
  [...segmentsOf(text, { knowsCodeSpans: true })].flatMap(({ kind, text }): Row[] =>
    kind === 'command' ? [['command', text]] : [],
  );

function* flowRows({ steps = [], secrets = [], on_failure }: Flow): Generator<Row> {
  for (const { env } of secrets) yield ['secret', `$${env}`];
  for (const step of steps) {
    if (step.kind === 'run') yield ['step', `${step.name}: ${step.command}`];
    if (step.kind === 'prompt') yield* inlineCommands(step.text);
    if (step.kind !== 'approve' && step.check) yield ['step', `${step.name} (check): ${step.check}`];
  }
  if (on_failure) yield ['step', `on failure: ${on_failure}`];
}

function skillRows(path: string): Row[] {
  const read = readSkill(path);
  if (read instanceof SkillFault) return [];
  const { allowed_tools, body, flow } = read.definition;
  return [
    ...allowed_tools.map((rule): Row => ['tool', rule]),
    ...inlineCommands(body.text),
    ...(flow ? flowRows(flow) : []),
  ];
}

export async function grantsOf(
  { files }: Pick<Offer, 'kind' | 'name' | 'files'>,
  installer: Installer,
): Promise<Grant[]> {
  const folder = temporaryPath(installer.home, 'install');
  try {
    await inSlices(writeFiles(folder, files, installer.conditions), installer.signal);
    const path = skillIn(new Survey(), { path: folder, real: folder }, '')?.place.path;
    return path ? skillRows(path).map(([kind, text]) => ({ kind, text, file: relative(folder, path) })) : [];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
