// Runs a subagent as a session of its own, and tells its parent's log how it goes.
import { messageOf } from '../../../shared/errors.ts';
import type { Data, Fact, LoggedEvent } from '../../../shared/events/index.ts';
import type { Cancellation } from '../../../shared/events/turn.ts';
import { isSpending } from '../../../shared/usage.ts';
import { describeCall } from '../../../shared/wording.ts';
import type { Subagent } from '../../core/agents/state.ts';
import { policyOf } from '../../core/calls/policy.ts';
import { openRuns } from '../../core/flow/state.ts';
import { type Session, turnOf } from '../../core/session.ts';
import type { EffectOf } from '../../core/step.ts';
import { openQuestion } from '../../core/turn/state.ts';
import { authorOf } from '../../core/turn/turn.ts';
import { NO_PREVIOUS } from '../../store/stored-event.ts';
import { type EffectContext, heldBy, type Recording } from '../effects/context.ts';
import { changedFiles } from '../effects/files.ts';
import { inspected } from '../effects/tools.ts';
import { agentTextIn } from '../project-scan.ts';
import { Follower } from '../sessions/follower.ts';
import { briefing, modeChange } from './briefing.ts';
import { findAgent } from './choice.ts';

type Report = Pick<Data<'agent.reported'>, 'outcome' | 'reply' | 'error' | 'denials' | 'question'>;
type Stretch = Pick<Data<'agent.reported'>, 'agent' | 'call' | 'after' | 'seq' | 'head' | 'notices'>;

const failed = (error: string): Report => ({ outcome: 'failed', reply: '', error, denials: [], question: null });
const reported = (stretch: Stretch, report: Report): Fact => ({
  type: 'agent.reported',
  actor: 'daemon',
  data: { ...stretch, ...report },
});
const nothingOf = ({ agent, call }: Subagent): Stretch => ({
  agent,
  call,
  after: 0,
  seq: 0,
  head: NO_PREVIOUS,
  notices: [],
});

export async function inspectAgent({ call, name }: EffectOf<'inspect_agent'>, context: EffectContext): Promise<Fact[]> {
  const { scan } = heldBy(context).preparation;
  const found = findAgent(scan, name);
  if ('problem' in found) return [inspected(call, { access: { kind: 'invalid', reason: found.problem } })];
  const { persona, background, warnings } = found;
  const notices = [
    ...warnings,
    ...agentTextIn(scan, found, { disallowed_tools: policyOf(context.state).deny }).warnings,
  ];
  return [
    inspected(call, { access: { kind: 'agent', name: persona.name, ...(background && { background }) }, notices }),
  ];
}

/** `redact` would not find a text that had been cut or escaped. */
const wholeOrNothing = (text: string): string => (text.length > 2000 ? '…' : text);

function doingOf(event: Fact<'model.responded' | 'agent.progressed'>): string {
  if (event.type === 'agent.progressed') return event.data.doing;
  const [call] = event.data.calls;
  return call
    ? describeCall(call, wholeOrNothing)
    : event.data.purpose === 'reply'
      ? 'replying'
      : `making a ${event.data.purpose} request`;
}

const isOver = ({ turns }: Session): boolean => !turns.turn && turns.queue.length === 0;

/** Records each of its replies, and returns its report. One that `stops` is followed past a pause, to its end. */
async function follow(agent: Subagent, context: EffectContext, stops: boolean): Promise<Fact[]> {
  const { state, subagents, signal, record, jobs } = context;
  const id = agent.agent;
  const runs = openRuns(state.flow).map((run) => run.id);
  let stretch = { ...nothingOf(agent), after: agent.seen };
  const end = async (report: Report): Promise<Fact[]> => {
    if (report.outcome !== 'waiting') await jobs.stopAllIn(id);
    return [...(await changedFiles(context)), reported(stretch, report)];
  };
  const take = async (event: LoggedEvent): Promise<Report | null> => {
    const isNew = event.seq > agent.seen;
    const notices = isNew && event.type === 'notice.given' ? [...stretch.notices, event.data.text] : stretch.notices;
    stretch = { ...stretch, seq: event.seq, head: event.hash, notices };
    if (isNew && isSpending(event)) {
      const { usage, cost_usd } = event.data;
      const data = { ...stretch, usage, cost_usd, runs, doing: doingOf(event) };
      await record({ type: 'agent.progressed', actor: 'daemon', data });
      stretch = { ...stretch, after: event.seq, notices: [] };
    }
    if (isNew && (event.type === 'turn.ended' || (event.type === 'turn.paused' && !stops))) {
      const { outcome, reply, error, denials } = event.data;
      const asked = outcome === 'waiting' && openQuestion((await subagents.state(id)).turns)?.asked;
      return { outcome, reply, error, denials, question: asked || null };
    }
    return event.type === 'prompt.dropped' && isOver(await subagents.state(id)) ? failed(event.data.reason) : null;
  };

  const wasOver = isOver(await subagents.state(id));
  // From the last event that is covered, so that there is a head to give even if none follows.
  const follower = new Follower(context, id, { after: Math.max(agent.seen - 1, 0) });
  try {
    for await (const item of follower.items(signal)) {
      if (item.kind === 'failed') return await end(failed(messageOf(item.error)));
      if (item.kind === 'caught_up' && wasOver) return await end(failed('it was stopped before it had begun.'));
      const report = item.kind === 'event' && (await take(item.event));
      if (report) return await end(report);
    }
    return [];
  } finally {
    follower.close();
  }
}

export async function runAgent({ agent }: EffectOf<'run_agent'>, context: EffectContext): Promise<Fact[]> {
  const { state, subagents, signal, record } = context;
  const { agent: id, call, standing } = agent;
  const command = `${heldBy(context).sender.command}:${id}`;
  const write = (make: (child: Session) => Recording[]): Promise<void> =>
    // What stops it comes through the same door, so that nothing begins after that.
    subagents.record(
      id,
      command,
      (child) => (signal.aborted ? [] : make(child)),
      async () => signal.throwIfAborted(),
    );

  if (standing.status === 'due') {
    const brief = await briefing(agent, context).catch(messageOf);
    if (typeof brief === 'string') return [reported(nothingOf(agent), failed(brief))];
    for (const change of await changedFiles(context)) await record(change);
    let seq = 0;
    await write((child) => {
      const recordings = [...brief(child), ...modeChange(child, state)];
      seq = child.seq + recordings.findIndex(({ held }) => held) + 1;
      return recordings;
    });
    await record({ type: 'agent.prompted', actor: 'daemon', data: { agent: id, call, seq } });
  } else if (modeChange(await subagents.state(id), state).length > 0) {
    await write((child) => modeChange(child, state));
  }
  return follow(agent, context, false);
}

export async function stopAgent({ agent }: EffectOf<'stop_agent'>, context: EffectContext): Promise<Fact[]> {
  const { state, store, subagents } = context;
  const [id, command] = [agent.agent, `${agent.agent}:stop`];
  const by = { ...authorOf(turnOf(state).latest), by_tool: { session_id: state.id, call: agent.call } };
  const requestsFor = ({ turns: { queue, turn } }: Session): Cancellation[] =>
    [...queue, ...(turn && !turn.stopping ? [turn.latest] : [])].map(({ seq }) => ({
      ...by,
      prompt: seq,
      cause: 'cancel',
    }));
  await subagents.record(
    id,
    command,
    (child) => requestsFor(child).map((data) => ({ input: { type: 'cancel.requested', actor: 'user', data } })),
    async () => {
      for (const request of requestsFor(await subagents.state(id)))
        await store.signal({ session: id, kind: 'cancel', command, request });
    },
  );
  return follow(agent, context, true);
}
