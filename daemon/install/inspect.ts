// What a skill or plugin would be granted or would run, as found by the readers that will load it.
import { readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import * as z from 'zod/mini';
import { messageOf } from '../../shared/errors.ts';
import type { Hook } from '../../shared/events/hook.ts';
import type { Flow } from '../../shared/events/skill.ts';
import type { SkillGrant } from '../../shared/protocol/views.ts';
import { segmentsOf } from '../core/expansion/segments.ts';
import { temporaryPath } from '../files/home-folders.ts';
import { inSlices, type Work } from '../files/pace.ts';
import { readHooks } from '../project/hooks.ts';
import { readAgentFile } from '../skills/agents/parse.ts';
import { entriesIn, pluginRoots } from '../skills/discover.ts';
import { type Definition, readSkill } from '../skills/parse/definition.ts';
import { SkillFault } from '../skills/parse/fault.ts';
import { type Plugin, readPlugin } from '../skills/plugins/plugin.ts';
import { type SkillPath, Survey } from '../skills/survey.ts';
import { findCommands, skillIn } from '../skills/walk.ts';
import type { Installer, Offer } from './offers.ts';
import { writeFiles } from './tree.ts';

export type Grant = Omit<SkillGrant, 'is_new'>;
type Row = [Grant['kind'], string];

/** `broken` says why it could not be loaded at all. */
type Inspection = { grants: Grant[]; notes: string[]; broken?: string };

function* inlineCommands(body: string): Generator<Row> {
  for (const { kind, text } of segmentsOf(body, { knowsCodeSpans: true }))
    if (kind === 'command') yield ['command', text];
}

function* flowRows({ steps = [], secrets = [], on_failure }: Flow): Generator<Row> {
  for (const { env } of secrets) yield ['secret', `$${env}`];
  for (const step of steps) {
    if (step.kind === 'run') yield ['step', `${step.name}: ${step.command}`];
    if (step.kind === 'prompt') yield* inlineCommands(step.text);
    if (step.kind !== 'approve' && step.check) yield ['step', `${step.name} (check): ${step.check}`];
  }
  if (on_failure) yield ['step', `on failure: ${on_failure}`];
}

function actionOf(hook: Hook): string {
  if (hook.type === 'command') return [hook.command, ...(hook.args ?? [])].join(' ');
  if (hook.type === 'prompt') return `asks the model: ${hook.prompt}`;
  return [`posts to ${hook.url}`, ...hook.variables.map((name) => `$${name}`)].join(' with ');
}

const hookRow = (hook: Hook): Row => ['hook', `${hook.event}${hook.matcher && `(${hook.matcher})`}: ${actionOf(hook)}`];

const hookRows = ({ fields }: Definition): Row[] => readHooks(fields.hooks, { source: '' }).hooks.map(hookRow);

function skillRows(definition: Definition): Row[] {
  const { allowed_tools, body, flow } = definition;
  const tools = allowed_tools.map((rule): Row => ['tool', rule]);
  return [...tools, ...hookRows(definition), ...inlineCommands(body.text), ...(flow ? flowRows(flow) : [])];
}

const Program = z.looseObject({ command: z.string(), args: z.optional(z.array(z.unknown())) });

/** All of its entry, since a variable or a header can matter as much as the command. */
function serverRow([name, entry]: [string, unknown]): Row {
  const program = Program.safeParse(entry).data;
  if (!program) return ['server', `${name}: ${JSON.stringify(entry)}`];
  const { command, args = [], ...rest } = program;
  const more = Object.keys(rest).length > 0 ? [JSON.stringify(rest)] : [];
  return ['server', `${name}: ${[command, ...args, ...more].join(' ')}`];
}

const inFile = (file: string, rows: Row[]): Grant[] => rows.map(([kind, text]) => ({ kind, text, file }));

function grantsIn(
  path: string,
  rowsOf: (definition: Definition) => Row[],
  notes: string[],
  reader = readSkill,
): Grant[] {
  const read = reader(path);
  if (!(read instanceof SkillFault)) return inFile(path, rowsOf(read.definition));
  notes.push(`Broken, and so never run: ${read.describe(path)}`);
  return [];
}

function* pluginGrants(plugin: Plugin, disk: Survey, notes: string[]): Work<Grant[]> {
  const { root, hooks, servers, bins } = plugin;
  const grants = [
    hooks.flatMap((hook) => inFile(hook.source, [hookRow(hook)])),
    inFile(root, Object.entries(servers).map(serverRow)),
    ...bins.map((bin) =>
      inFile(
        bin,
        readdirSync(bin).map((name) => ['bin', name]),
      ),
    ),
  ];
  const skills = yield* entriesIn(disk, pluginRoots([plugin]), true);
  const agents = new Map<string, string>();
  for (const place of plugin.agents)
    for (const agent of yield* findCommands(disk, place)) agents.set(agent.place.path, agent.name);
  if (skills.length > 0) notes.push(`Its skills: ${skills.map(({ name }) => `/${name}`).join(', ')}`);
  if (agents.size > 0) notes.push(`Its agents: ${[...agents.values()].join(', ')}`);
  for (const { path } of skills) {
    grants.push(grantsIn(path, skillRows, notes));
    yield;
  }
  // An agent's tools and mode can only narrow what it may do.
  for (const path of agents.keys()) {
    grants.push(grantsIn(path, hookRows, notes, readAgentFile));
    yield;
  }
  return grants.flat();
}

async function inspectFolder(kind: Offer['kind'], name: string, folder: SkillPath): Promise<Inspection> {
  const disk = new Survey();
  const notes: string[] = [];
  if (kind === 'skill') {
    const path = skillIn(disk, folder, name)?.place.path;
    return { grants: path ? grantsIn(path, skillRows, notes) : [], notes };
  }
  try {
    const plugin = await readPlugin(
      { folder, marketplace: '', trusted: true },
      { disk, warnings: notes, dataFolder: '' },
    );
    return { grants: await inSlices(pluginGrants(plugin, disk, notes)), notes };
  } catch (error) {
    return { grants: [], notes, broken: messageOf(error) };
  }
}

/** The readers work on a disk, so the files are laid out in a private folder for as long as this takes. */
export async function inspect(
  { kind, name, files }: Pick<Offer, 'kind' | 'name' | 'files'>,
  { home, conditions, signal }: Installer,
): Promise<Inspection> {
  const temporary = temporaryPath(home, 'install');
  const path = join(temporary, name);
  const shown = (text: string): string => text.replaceAll(`${path}/`, '').replaceAll(path, name);
  try {
    await inSlices(writeFiles(path, files, conditions), signal);
    const { grants, notes, broken } = await inspectFolder(kind, name, { path, real: path });
    return {
      grants: grants.map((grant) => ({ ...grant, file: relative(path, grant.file) })),
      notes: notes.map(shown),
      ...(broken && { broken: shown(broken) }),
    };
  } finally {
    await rm(temporary, { recursive: true, force: true });
  }
}
