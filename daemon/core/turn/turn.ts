import type { Data, Event } from '../../../shared/events/index.ts';
import type { MessageKind, ModelFault, Purpose, Reply } from '../../../shared/events/model.ts';
import type { FileFact } from '../../../shared/events/run.ts';
import type { Setup } from '../../../shared/events/session.ts';
import type { Denial, StopCause } from '../../../shared/events/turn.ts';
import type { JsonObject, PermissionMode, Person } from '../../../shared/events/values.ts';
import { isDenial } from '../../../shared/runs.ts';
import { addSpend, NO_SPEND, type Spend } from '../../../shared/usage.ts';
import { STRUCTURED_OUTPUT } from '../agents/persona.ts';
import { type Call, evolveCalls, findCall, traitsOf } from '../calls/state.ts';
import { rulesOf } from '../rules.ts';

export type Prompt = Data<'prompt.received'> & {
  seq: number;
  /** What follows the skills that it starts with; null if it starts with none. */
  arguments: string | null;
  /** When it was stored. */
  time?: string;
  /** What its hooks have cost. */
  spend?: Spend;
};

export type Turn = {
  /** The `seq` of its `turn.started`. */
  id: number;
  /** The version of the rules that it began under. */
  rules: number;
  prompt: Prompt;
  /** The prompt that started or last resumed it. */
  latest: Prompt;
  paused: boolean;
  stopping: StopCause | null;
  /** False where it is closed with no client behind it: while paused, or after a crash. */
  attended: boolean;
  /** Why a hook has ended it. */
  halted: string | null;
  /** Only where it has changed since the turn began. */
  mode: PermissionMode | null;
  /** Rules that were allowed for the project, and are not in the set-up yet. */
  toKeep: string[];

  /** What its prompt did to an open flow. */
  restarted: boolean;
  workToSetAside: boolean;
  files: FileFact[];
  attachmentsSent: boolean;

  /** The conversation has something that the model has not answered. */
  needsReply: boolean;
  request: { request: number; context: number; purpose: Purpose } | null;
  /** Failed attempts since the last reply. */
  faults: (ModelFault & { purpose: Purpose })[];
  /** The last request for a reply did not fit, and nothing has been compacted since. */
  overflowed: boolean;
  compactions: number;
  /** The fallback model has taken over. */
  fellBack: boolean;
  /** The output cap that the server said it can afford. */
  affordable: number | null;

  calls: Call[];
  /** It has waited for an answer, and has not looked at its runs' files since. */
  waited: boolean;
  /** Those of them that changed during a wait, until a yes covers that. */
  edited: string[];
  /** A tool may have written outputs since they were last looked at. */
  outputsStale: boolean;

  reply: string;
  stop: Reply['stop'];
  /** How many replies in a row were cut off, and the text that the next one continues. */
  cutOffs: number;
  begun: string;
  steps: number;
  /** What fits its `json_schema`, and how often the model has failed to give that. */
  output: JsonObject | null;
  outputMisses: number;
  /** How often a hook has sent the model back to work. */
  sentBack: number;
  spend: Spend;
  /** The lowest that its prompt or any of its answers gave. */
  budget: number | null;
  denials: Denial[];
};

export function startedTurn(id: number, prompt: Prompt, rules: number): Turn {
  return {
    id,
    rules,
    prompt,
    latest: prompt,
    paused: false,
    stopping: null,
    attended: true,
    halted: null,
    mode: null,
    toKeep: [],
    restarted: false,
    workToSetAside: false,
    files: [],
    attachmentsSent: false,
    needsReply: false,
    request: null,
    faults: [],
    overflowed: false,
    compactions: 0,
    fellBack: false,
    affordable: null,
    calls: [],
    waited: false,
    edited: [],
    outputsStale: false,
    reply: '',
    stop: 'end',
    cutOffs: 0,
    begun: '',
    steps: 0,
    output: null,
    outputMisses: 0,
    sentBack: 0,
    spend: prompt.spend ?? NO_SPEND,
    budget: prompt.options.max_budget_usd ?? null,
    denials: [],
  };
}

export function resumedTurn(turn: Turn, latest: Prompt): Turn {
  const given = latest.options.max_budget_usd;
  const lowers = given !== undefined && given < (turn.budget ?? Infinity) && rulesOf(turn).guardsBudget;
  return {
    ...turn,
    latest,
    spend: addSpend(turn.spend, latest.spend ?? NO_SPEND),
    budget: lowers ? given : turn.budget,
  };
}

function responded(turn: Turn, reply: Data<'model.responded'>): Turn {
  const paid = { ...turn, request: null, spend: addSpend(turn.spend, reply) };
  if (reply.purpose === 'reply') {
    const { stop, calls } = reply;
    const [text, isCut] = [turn.begun + reply.text, stop === 'cut_off'];
    const cut = { cutOffs: isCut ? turn.cutOffs + 1 : 0, begun: isCut && calls.length === 0 ? text : '' };
    return {
      ...paid,
      ...cut,
      faults: [],
      reply: text,
      stop,
      steps: turn.steps + 1,
      needsReply: isCut || calls.length > 0,
    };
  }
  if (reply.text.trim()) return { ...paid, faults: [] };
  const message = 'the model gave an empty summary, so nothing was compacted.';
  return { ...paid, faults: [{ cause: 'permanent', message, purpose: 'summary' }] };
}

const OVERLOADS_BEFORE_FALLBACK = 3;

function failed(turn: Turn, data: Data<'model.failed'>, setup: Setup | null): Turn {
  const { text, thinking: _thinking, request: _request, context: _context, ...fault } = data;
  const purpose = turn.request?.purpose ?? 'reply';
  const interrupted = fault.cause === 'cancelled' || fault.cause === 'crash';
  const faults = [...turn.faults, { ...fault, purpose }];
  const overloads = faults.filter(({ overloaded }) => overloaded).length;
  if (setup?.fallback && !turn.fellBack && overloads >= OVERLOADS_BEFORE_FALLBACK)
    return { ...turn, request: null, faults: [], fellBack: true, affordable: null };
  return {
    ...turn,
    request: null,
    faults,
    affordable: (fault.unaffordable && fault.max_tokens) || turn.affordable,
    overflowed: turn.overflowed || (purpose === 'reply' && fault.cause === 'overflow'),
    stop: purpose === 'reply' && fault.cause === 'refused' ? 'refusal' : turn.stop,
    reply: purpose === 'reply' && interrupted ? turn.begun + text : turn.reply,
  };
}

function toolRefused(turn: Turn, refused: Data<'tool.refused'>): Turn {
  const denial = { tool_name: refused.name, tool_use_id: refused.call, tool_input: refused.input };
  const missed = isOutput(turn, refused.name) ? { ...turn, outputMisses: turn.outputMisses + 1 } : turn;
  return isDenial(refused) ? { ...missed, denials: turn.denials.concat(denial) } : missed;
}

const isOutput = ({ prompt }: Turn, tool: string): boolean =>
  tool === STRUCTURED_OUTPUT && prompt.options.json_schema !== undefined;

export const timeoutOf = ({ prompt, latest }: Turn): number | undefined =>
  latest.options.timeout_ms ?? prompt.options.timeout_ms;

export const lacksOutput = ({ prompt, output }: Turn): boolean => prompt.options.json_schema !== undefined && !output;

const NEEDS_REPLY: MessageKind[] = ['prompt', 'step', 'reminder', 'agents'];

/** Folds an event into the turn that it happens in. */
export function evolveTurn(before: Turn, event: Event, setup: Setup | null): Turn {
  const turn = { ...before, calls: evolveCalls(before.calls, event) };
  switch (event.type) {
    case 'turn.paused':
      return { ...turn, paused: true };
    case 'turn.resumed':
      // The disk may have changed during the wait.
      return { ...turn, paused: false, files: [], waited: true };
    case 'run.files_changed':
      return turn.waited
        ? { ...turn, edited: [...new Set([...turn.edited, ...event.data.files.map(({ path }) => path)])] }
        : turn;
    case 'tool.inspected':
      return traitsOf(setup, event.data.name).effect === 'session' ? turn : { ...turn, waited: false };
    case 'question.answered':
      return event.data.answer === 'yes'
        ? { ...turn, edited: [], toKeep: event.data.for_project ? event.data.granted : [] }
        : turn;
    case 'setup.changed':
      return { ...turn, toKeep: [] };
    case 'mode.changed':
      return { ...turn, mode: event.data.mode };
    case 'turn.stopping':
      return {
        ...turn,
        paused: false,
        stopping: event.data.cause,
        attended: !turn.paused && event.data.cause !== 'crash',
      };
    case 'hook.ended': {
      const { stop, event: hook } = event.data;
      const isAtWork = !turn.paused && hook !== 'Stop' && hook !== 'SubagentStop';
      return stop !== undefined && isAtWork ? { ...turn, halted: `a ${hook} hook stopped the turn: ${stop}` } : turn;
    }
    case 'run.restarted':
      return { ...turn, restarted: true, workToSetAside: true };
    case 'work.set_aside':
      return { ...turn, workToSetAside: false };
    case 'files.inspected':
      return { ...turn, files: [...turn.files, ...event.data.files] };
    case 'outputs.inspected':
      return { ...turn, outputsStale: false };
    case 'message.added': {
      const { kind } = event.data;
      return {
        ...turn,
        needsReply: turn.needsReply || NEEDS_REPLY.includes(kind),
        outputMisses: turn.outputMisses + Number(kind === 'reminder' && lacksOutput(turn)),
        sentBack: turn.sentBack + Number(kind === 'reminder' && !lacksOutput(turn)),
        attachmentsSent: turn.attachmentsSent || kind === 'attachment',
      };
    }
    case 'skill.expanded':
      return { ...turn, needsReply: true };
    case 'context.compacted':
      return { ...turn, overflowed: false, compactions: turn.compactions + 1 };
    case 'model.requested':
      return { ...turn, request: { request: event.seq, context: event.data.context, purpose: event.data.purpose } };
    case 'model.responded':
      return responded(turn, event.data);
    case 'model.failed':
      return failed(turn, event.data, setup);
    case 'context.pruned':
      return { ...turn, faults: turn.faults.filter(({ cause }) => cause !== 'bad_image') };
    case 'tool.started':
      return { ...turn, outputsStale: turn.outputsStale || traitsOf(setup, event.data.name).effect === 'changes' };
    case 'tool.finished': {
      const call = findCall(before.calls, event.data.call);
      if (call.status === 'running' && isOutput(turn, event.data.name))
        return { ...turn, output: call.request.input, needsReply: false };
      return call.status === 'running' && call.request.inline ? turn : { ...turn, needsReply: true };
    }
    case 'agent.prompted':
      return { ...turn, waited: false };
    case 'agent.progressed':
      return { ...turn, spend: addSpend(turn.spend, event.data) };
    case 'agent.reported': {
      // One that waits gives them again at its end.
      const denials = event.data.outcome === 'waiting' ? [] : event.data.denials;
      return { ...turn, outputsStale: true, denials: turn.denials.concat(denials) };
    }
    case 'tool.refused':
      return toolRefused(turn, event.data);
    default:
      return turn;
  }
}

export const authorOf = ({ user, host, by_tool }: Person): Person => ({ user, host, ...(by_tool && { by_tool }) });

export const modeOf = (turn: Turn, setup: Setup): PermissionMode =>
  turn.mode ?? turn.prompt.options.permission_mode ?? setup.settings.mode;
