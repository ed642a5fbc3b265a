import { isDeepStrictEqual } from 'node:util';
import { messageOf, refusal } from '../../../shared/errors.ts';
import type { Hook } from '../../../shared/events/hook.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { Settings, Setup } from '../../../shared/events/session.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import type { Model } from '../../../shared/events/values.ts';
import { webRuleProblem } from '../../../shared/rules.ts';
import { stricter } from '../../core/agents/persona.ts';
import { type Session, setupOf } from '../../core/session.ts';
import type { EffectOf } from '../../core/step.ts';
import type { Prompt } from '../../core/turn/turn.ts';
import { credentialsInHeader, credentialsInValue } from '../../files/credentials.ts';
import { outputsFolder, workFolder } from '../../files/home-folders.ts';
import { MASK } from '../../files/mask.ts';
import type { McpTools } from '../../mcp/servers.ts';
import { modelForSkill, plannerOf, siblingOf } from '../../models/choose.ts';
import { requirePrice } from '../../models/prices.ts';
import { addGrant } from '../../project/grants.ts';
import { type FolderInstructions, readInstructions } from '../../project/instructions.ts';
import { callerDay, describeGit } from '../../project/situation.ts';
import type { AgentDefinition } from '../../skills/agents/definition.ts';
import { listSkills } from '../../skills/listing.ts';
import { mainAgent } from '../agents/choice.ts';
import { agentTextIn, type ProjectScan } from '../project-scan.ts';
import type { Resources } from '../resources.ts';
import { extraWritable, steadyPath } from '../sandbox/places.ts';
import { requireSandbox, sandboxPrompt } from '../sandbox/session.ts';
import type { EffectContext, Sender } from './context.ts';
import { offerTo } from './offer.ts';
import { agentPrompt, basePrompt } from './system-prompt.ts';

export type Preparing = { resources: Resources; state: Session; prompt: Prompt; sender: Sender; scan: ProjectScan };

/** The other models that a turn may come to use. */
function standIns(
  model: Model,
  options: TurnOptions,
  { preferences }: ProjectScan,
): Pick<Setup, 'fallback' | 'planner'> {
  const fallback = options.fallback_model?.trim() ? siblingOf(model, options.fallback_model, preferences) : null;
  const planner = plannerOf(model, preferences);
  for (const other of [fallback, planner]) if (other) requirePrice(other, options.max_budget_usd);
  return { fallback: fallback?.name === model.name ? null : fallback, planner };
}

function personaOf(
  { persona, model: name, effort }: AgentDefinition,
  base: Model,
  options: TurnOptions,
  { preferences }: ProjectScan,
): NonNullable<Setup['persona']> {
  const model = name && options.model === undefined && modelForSkill(name, base, preferences);
  if (model) requirePrice(model, options.max_budget_usd);
  return { ...persona, ...(model && { model }), ...(effort && { effort }) };
}

function credentialsOf(hook: Hook): string[] {
  if (hook.type !== 'http') return [];
  const written = Object.entries(hook.headers).filter(([, value]) => !value.includes('$'));
  return [
    ...credentialsInValue('url', hook.url),
    ...written.flatMap(([name, value]) => credentialsInHeader(name, value)),
  ];
}

function doubtsOn({ allow, ask, deny }: Settings, options: TurnOptions): { warnings: string[] } {
  const rules = [allow, ask, deny, options.allowed_tools ?? [], options.disallowed_tools ?? []].flat();
  return { warnings: rules.flatMap((rule) => webRuleProblem(rule) ?? []) };
}

/** Git is asked once for each directory. A later answer would change the system prompt, and so void the cache. */
async function situation(
  { state, sender, scan }: Preparing,
  options: TurnOptions,
): Promise<Pick<Setup, 'day' | 'git'>> {
  if (options.system_prompt !== undefined) return { day: null, git: null };
  const { setup } = state.workspace;
  const writable = scan.sandbox && [scan.project, ...(options.add_dirs ?? []), ...extraWritable(scan.sandbox)];
  const env = writable ? { ...sender.env, PATH: steadyPath(sender.env.PATH, writable) } : sender.env;
  const git = setup?.day && setup.cwd === scan.cwd ? setup.git : await describeGit(scan, env);
  return { day: callerDay(sender.env), git };
}

/** The values of `--mcp-config` for the turn that `first` started. Null if one that the log lacks is not to be had. */
export function mcpConfigsOf(first: Prompt, { resources, state, sender }: Omit<Preparing, 'prompt'>): string[] | null {
  const recorded = first.options.mcp_config ?? [];
  const whole = recorded.filter((config) => !config.includes(MASK));
  if (whole.length === recorded.length) return recorded;
  const given = sender.mcpConfigs.length > 0 ? [...whole, ...sender.mcpConfigs] : null;
  const held = resources.mcp.held(state.id);
  return held?.prompt === first.seq ? held.configs : given;
}

/**
 * The input that records what differs from the session's last turn; none if nothing does. It starts the MCP servers.
 * `first` is the prompt whose flags hold: that of the paused turn, for an answer.
 */
export async function setupChange(
  preparing: Preparing,
  model: Model,
  first: Prompt,
): Promise<{ changes: Fact[]; mcp: McpTools; instructions: FolderInstructions }> {
  const { resources, state, prompt, sender, scan } = preparing;
  const { options } = first;
  const { cwd, project, userHome, settings, catalog, sandbox } = scan;
  const { home } = resources;
  if (sandbox && !options.leaves) await requireSandbox(sandbox, scan, home, options);
  const instructions = readInstructions(scan);
  const configs = first === prompt ? sender.mcpConfigs : mcpConfigsOf(first, preparing);
  if (!configs)
    throw refusal(
      'the --mcp-config of the waiting turn held a credential, so it was not stored, and this daemon does not have it. ' +
        'Answer again with the same --mcp-config, or end that turn with /cancel.',
    );
  const mcp = await resources.mcp.connect({ ...scan, configs, env: sender.env, conditions: sender.conditions });
  sender.masker.learn([...mcp.credentials, ...scan.hooks.flatMap(credentialsOf)]);
  const agent = mainAgent(scan, options);
  const persona = agent && personaOf(agent, model, options, scan);
  const offer = await offerTo(model, mcp, { scan, options, persona });
  const listing = offer.tools.some(({ name }) => name === 'Skill') ? catalog.listing() : listSkills([]);

  const setup: Setup = sender.masker.json({
    cwd,
    folders: {
      home: userHome,
      project,
      work: workFolder(home, state.id),
      outputs: outputsFolder(home, state.id),
      blobs: resources.blobsFor(state.id).folder,
      ...(scan.config && { config: scan.config }),
    },
    model,
    ...standIns(model, options, scan),
    ...(await situation(preparing, options)),
    system: [
      options.system_prompt ?? (agent ? agentPrompt(agent, scan, options) : basePrompt(cwd)),
      sandbox && sandboxPrompt(sandbox),
      offer.instructions,
      agent?.instructed !== false && instructions.text,
      options.append_system_prompt,
    ]
      .filter(Boolean)
      .join('\n\n'),
    listing: listing.text,
    listed: listing.listed,
    tools: offer.tools,
    settings: { ...settings, mode: stricter(settings.mode, persona?.mode) },
    ...((persona || state.workspace.setup?.persona) && { persona: persona ?? null }),
    ...((scan.hooks.length > 0 || state.workspace.setup?.hooks) && { hooks: scan.hooks }),
    ...((sandbox || state.workspace.setup?.sandbox) && { sandbox }),
    warnings: [
      scan,
      doubtsOn(settings, options),
      instructions,
      listing,
      mcp,
      offer,
      agent,
      agent && agentTextIn(scan, agent, options),
    ].flatMap((part) => part?.warnings ?? []),
  });
  const before = new Map(Object.entries(state.workspace.setup ?? {}));
  const changed = Object.entries(setup).filter(([field, value]) => !isDeepStrictEqual(value, before.get(field)));
  const change: Fact = { type: 'setup.changed', actor: 'daemon', data: Object.fromEntries(changed) };
  return { changes: changed.length > 0 ? [change] : [], mcp, instructions: instructions.later };
}

/** Later turns find them in their set-up. This one's gains them now, even if they cannot be kept. */
export async function keepGrants(
  { rules }: EffectOf<'keep_grants'>,
  { state, home, feed }: EffectContext,
): Promise<Fact[]> {
  const { settings, folders } = setupOf(state);
  try {
    for (const rule of rules) addGrant(home, folders.project, rule);
  } catch (error) {
    feed.publish(state.id, {
      kind: 'notice',
      text: `That yes holds for this turn only, since it cannot be kept: ${messageOf(error)}`,
    });
  }
  return [
    {
      type: 'setup.changed',
      actor: 'daemon',
      data: { settings: { ...settings, allow: [...settings.allow, ...rules] } },
    },
  ];
}
