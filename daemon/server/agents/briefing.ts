// What a subagent's session is given: its set-up, which is its parent's less what its definition takes away, and its prompts.

import { isDeepStrictEqual } from 'node:util';
import { refusal } from '../../../shared/errors.ts';
import type { Data, Fact } from '../../../shared/events/index.ts';
import type { Settings, Setup } from '../../../shared/events/session.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import type { PermissionMode } from '../../../shared/events/values.ts';
import { ROOT_ONLY, stricter, toolsLeft } from '../../core/agents/persona.ts';
import type { Subagent } from '../../core/agents/state.ts';
import { limitsOf } from '../../core/calls/limits.ts';
import { policyOf } from '../../core/calls/policy.ts';
import { modelOf } from '../../core/context/opening.ts';
import { activeHooks } from '../../core/hooks/start.ts';
import { isToolDenied } from '../../core/permissions/judge.ts';
import { RULES_VERSION } from '../../core/rules.ts';
import { type Session, setupOf, turnOf } from '../../core/session.ts';
import { AgentInput, DEEPEST_AGENT } from '../../core/tools/agent.ts';
import { budgetOf } from '../../core/turn/endings.ts';
import { isBusy, openQuestion } from '../../core/turn/state.ts';
import { authorOf, modeOf, timeoutOf } from '../../core/turn/turn.ts';
import { modelForSkill } from '../../models/choose.ts';
import { requirePrice } from '../../models/prices.ts';
import { readInstructions } from '../../project/instructions.ts';
import type { AgentDefinition } from '../../skills/agents/definition.ts';
import { type EffectContext, heldBy, type Recording, rootIdOf } from '../effects/context.ts';
import { agentPrompt, SUBAGENT_PROMPT } from '../effects/system-prompt.ts';
import { invocationOf } from '../effects/tool-context.ts';
import { sandboxPrompt } from '../sandbox/session.ts';
import { findAgent } from './choice.ts';

const modeUnder = (parent: Session, { persona }: Pick<Setup, 'persona'>): PermissionMode =>
  stricter(policyOf(parent).mode, persona?.mode);

function rightsUnder(parent: Session, child: Pick<Setup, 'persona'>): Settings {
  const { allow, ask, deny } = policyOf(parent);
  return { mode: modeUnder(parent, child), allow: [...allow, ...turnOf(parent).toKeep], ask, deny };
}

async function setupFor(
  { agent, input }: Subagent,
  definition: AgentDefinition,
  context: EffectContext,
): Promise<Setup> {
  const { state } = context;
  const { scan, mcp } = heldBy(context).preparation;
  const parent = setupOf(state);
  const { persona, effort } = definition;
  const [base, named] = [modelOf(state), AgentInput.parse(input).model ?? definition.model];
  const model = { ...((named && modelForSkill(named, base, scan.preferences)) || base), ...(effort && { effort }) };

  const depth = (parent.descent?.depth ?? 0) + 1;
  const limits = limitsOf(state);
  const settings = rightsUnder(state, definition);
  const withheld = [...ROOT_ONLY, ...(depth >= DEEPEST_AGENT ? ['Agent'] : []), ...settings.deny];
  const tools = toolsLeft(parent.tools, persona, limits).filter(
    ({ name }) => !isToolDenied({ tool: name, kind: undefined }, withheld),
  );
  const system = [
    agentPrompt(definition, scan, { disallowed_tools: settings.deny }),
    SUBAGENT_PROMPT,
    parent.sandbox && sandboxPrompt(parent.sandbox),
    mcp?.instructionsFor(tools),
    definition.instructed && readInstructions(scan).text,
  ];
  return {
    ...parent,
    ...(tools.every(({ name }) => name !== 'Skill') && { listing: '', listed: [] }),
    folders: { ...parent.folders, blobs: context.blobsFor(agent).folder },
    model,
    planner: null,
    system: system.filter(Boolean).join('\n\n'),
    tools,
    settings,
    hooks: activeHooks(state),
    persona,
    descent: {
      root: rootIdOf(state),
      depth,
      limits,
      invocation: invocationOf(state),
      readable: policyOf(state).readable,
    },
    warnings: [],
  };
}

/** The parent holds the whole tree to its budget. This spares a step that one subagent alone would know to be too many. */
function budgetLeft(parent: Session): TurnOptions {
  const turn = turnOf(parent);
  const budget = budgetOf(parent, turn);
  return budget === null ? {} : { max_budget_usd: Math.max(budget - (turn.spend.cost_usd ?? 0), Number.MIN_VALUE) };
}

/** The parent's runs out first. With one, a subagent too waits for its own before it passes a question on. */
function timeLimit(parent: Session): TurnOptions {
  const timeout_ms = timeoutOf(turnOf(parent));
  return timeout_ms === undefined ? {} : { timeout_ms };
}

type Words = Pick<Data<'prompt.received'>, 'text' | 'reason' | 'options' | 'user' | 'host' | 'by_tool'>;

/** `opening` are the inputs that go before the prompt, none of which leads to a decision. */
function prompting(child: Session, opening: Fact[], words: Words, context: EffectContext): Recording[] {
  const { sender, preparation } = heldBy(context);
  const seen = child.seq + opening.length;
  const data = { ...words, seen, rules: RULES_VERSION, attachments: [] };
  const prepared = { prompt: seen + 1, rules: RULES_VERSION, skills: [], arguments: '', notices: [] };
  const inputs: Fact[] = [{ type: 'prompt.prepared', actor: 'daemon', data: prepared }];
  const held = {
    sender: { ...sender, command: `${sender.command}:${child.id}` },
    preparation: { ...preparation, inputs },
  };
  return [...opening.map((input) => ({ input })), { input: { type: 'prompt.received', actor: 'user', data }, held }];
}

async function task(agent: Subagent, context: EffectContext): Promise<(child: Session) => Recording[]> {
  const { state } = context;
  const { sender, preparation } = heldBy(context);
  const definition = findAgent(preparation.scan, agent.type);
  if ('problem' in definition) throw refusal(definition.problem);
  const setup = sender.masker.json(await setupFor(agent, definition, context));
  const { prompt, latest } = turnOf(state);
  const { add_dirs } = prompt.options;
  const options = { ...budgetLeft(state), ...timeLimit(state), ...(add_dirs && { add_dirs }) };
  requirePrice(setup.model, options.max_budget_usd);
  const opening: Fact[] = [
    { type: 'session.created', actor: 'daemon', data: { cwd: setup.cwd, name: null, owner: state.id } },
    { type: 'setup.changed', actor: 'daemon', data: setup },
  ];
  const author = { ...authorOf(latest), by_tool: { session_id: state.id, call: agent.call } };
  const words = { ...author, text: AgentInput.parse(agent.input).prompt, options };
  return (child) => (child.seq === 0 ? prompting(child, opening, words, context) : []);
}

/** The rules may have changed during the wait, and the answer may have granted more. */
function answer(child: Session, context: EffectContext): Recording[] {
  const { state } = context;
  const { latest } = turnOf(state);
  const { settings, hooks, sandbox = null } = setupOf(child);
  const data = {
    settings: rightsUnder(state, setupOf(child)),
    hooks: activeHooks(state),
    sandbox: setupOf(state).sandbox ?? null,
  };
  const opening: Fact[] = isDeepStrictEqual(data, { settings, hooks, sandbox })
    ? []
    : [{ type: 'setup.changed', actor: 'daemon', data }];
  const { text, reason } = latest;
  const words = { ...authorOf(latest), text, ...(reason && { reason }), options: timeLimit(state) };
  return prompting(child, opening, words, context);
}

/** A change of the parent's mode that the subagent has not had yet. */
export function modeChange(child: Session, parent: Session): Recording[] {
  const { turn } = child.turns;
  if (!turn) return [];
  const mode = modeUnder(parent, setupOf(child));
  const input: Fact = { type: 'mode.changed', actor: 'user', data: { mode, by: null } };
  return mode === modeOf(turn, setupOf(child)) ? [] : [{ input }];
}

/** What gives a subagent that is due its task, or the answer to its question. Asked again, it gives nothing. */
export async function briefing(agent: Subagent, context: EffectContext): Promise<(child: Session) => Recording[]> {
  if (agent.seen === 0) return task(agent, context);
  return (child) => {
    const question = openQuestion(child.turns);
    return question && question.seq <= agent.seen && !isBusy(child.turns) ? answer(child, context) : [];
  };
}
