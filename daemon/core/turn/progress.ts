import type { Data, Event } from '../../../shared/events/index.ts';
import { addSpend, NO_SPEND } from '../../../shared/usage.ts';
import { isCoreTool, isReadOnlyTool } from '../calls/names.ts';
import type { Prompt, Turn } from './state.ts';

export function startedTurn(id: number, prompt: Prompt): Turn {
  return {
    id,
    prompt,
    latest: prompt,
    paused: false,
    stopping: null,
    answer: null,
    restarted: false,
    workToSetAside: false,
    files: [],
    attachmentsSent: false,
    owed: false,
    request: null,
    faults: [],
    overflowed: false,
    compactions: 0,
    inspected: null,
    approved: false,
    running: null,
    outputsStale: false,
    reply: '',
    stop: 'end',
    steps: 0,
    spend: NO_SPEND,
    denials: [],
  };
}

const NO_CALL = { inspected: null, approved: false, running: null };

function responded(turn: Turn, reply: Data<'model.responded'>): Turn {
  const paid = { ...turn, request: null, spend: addSpend(turn.spend, reply) };
  if (reply.purpose === 'reply') {
    const { text, stop, calls } = reply;
    return { ...paid, faults: [], reply: text, stop, steps: turn.steps + 1, owed: calls.length > 0 };
  }
  if (reply.text.trim()) return { ...paid, faults: [] };
  const message = 'the model gave an empty summary, so nothing was compacted.';
  return { ...paid, faults: [{ cause: 'permanent', message, purpose: 'summary' }] };
}

function failed(turn: Turn, { text, request: _request, context: _context, ...fault }: Data<'model.failed'>): Turn {
  const purpose = turn.request?.purpose ?? 'reply';
  const interrupted = fault.cause === 'cancelled' || fault.cause === 'crash';
  return {
    ...turn,
    request: null,
    faults: [...turn.faults, { ...fault, purpose }],
    overflowed: turn.overflowed || (purpose === 'reply' && fault.cause === 'overflow'),
    reply: purpose === 'reply' && interrupted ? text : turn.reply,
  };
}

function toolStarted(turn: Turn, { call: id, name, input, context, inline, env }: Data<'tool.started'>): Turn {
  if (isCoreTool(name)) return { ...turn, ...NO_CALL };
  const running = { id, name, input, context, inline, env };
  return { ...turn, ...NO_CALL, running, outputsStale: turn.outputsStale || !isReadOnlyTool(name) };
}

function toolRefused(turn: Turn, { call, name, input, cause }: Data<'tool.refused'>): Turn {
  const denied = cause === 'rule' || cause === 'user' || cause === 'gate';
  const denial = { tool_name: name, tool_use_id: call, tool_input: input };
  return { ...turn, ...NO_CALL, denials: denied ? [...turn.denials, denial] : turn.denials };
}

/** Folds an event into the turn that it happens in. */
export function evolveTurn(turn: Turn, event: Event): Turn {
  switch (event.type) {
    case 'turn.paused':
      return { ...turn, paused: true };
    case 'turn.resumed':
      // The disk and the rules may have changed during the wait, so the call is looked at again.
      return { ...turn, paused: false, inspected: null, files: [] };
    case 'turn.stopping':
      return { ...turn, paused: false, stopping: event.data.cause };
    case 'question.answered': {
      const { answer, prompt } = event.data;
      return prompt === turn.prompt.seq ? { ...turn, answer } : { ...turn, approved: answer === 'yes' };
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
        owed: turn.owed || kind === 'prompt',
        attachmentsSent: turn.attachmentsSent || kind === 'attachment',
      };
    }
    case 'skill.expanded':
      return { ...turn, owed: true };
    case 'context.compacted':
      return { ...turn, overflowed: false, compactions: turn.compactions + 1 };
    case 'model.requested':
      return { ...turn, request: { request: event.seq, context: event.data.context, purpose: event.data.purpose } };
    case 'model.responded':
      return responded(turn, event.data);
    case 'model.failed':
      return failed(turn, event.data);
    case 'tool.inspected':
      return { ...turn, inspected: event.data };
    case 'tool.started':
      return toolStarted(turn, event.data);
    case 'tool.finished':
      return { ...turn, ...NO_CALL, owed: turn.owed || !turn.running?.inline };
    case 'tool.refused':
      return toolRefused(turn, event.data);
    default:
      return turn;
  }
}
