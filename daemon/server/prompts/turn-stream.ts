import { failure } from '../../../shared/errors.ts';
import { EVENTS, type EventType, type LoggedEvent } from '../../../shared/events/index.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { ToolSpec } from '../../../shared/events/session.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import type { Caller } from '../../caller.ts';
import { openQuestion } from '../../core/turn/state.ts';
import { readEvents } from '../../store/event-store.ts';
import { decodeEvent, type StoredEvent } from '../../store/stored-event.ts';
import { coveredBy } from '../agents/stream.ts';
import { builtInTools } from '../effects/offer.ts';
import { faultPoint } from '../fault-points.ts';
import { Follower } from '../sessions/follower.ts';
import type { Runtime } from '../sessions/sessions.ts';
import { endOfDropped, endOfHeld, endOfReport } from './turn-end.ts';

/** A prompt that a client waits on. */
export type Watched = {
  session: string;
  prompt: number;
  follower: Follower;
  cwd: string;
  model: string;
  tools: readonly ToolSpec[];
};

/** What a client is sent of its prompt's own hooks. */
const BEFORE_TURN: EventType[] = ['hooks.started', 'hook.ended', 'notice.given'];

type Watching = {
  detach?: boolean | undefined;
  subagents?: boolean | undefined;
  /** Events up to here have been received already. */
  after?: number | undefined;
  /** The turn went on after its first report, up to this one. */
  until?: number;
};

/** For a prompt that was stored earlier. */
export async function watchStored(runtime: Runtime, session: string, prompt: number): Promise<Watched> {
  // It subscribes first, so as to hear of a recovery that fails, as on a full disk. That turn would never end.
  const follower = new Follower(runtime, session, { after: prompt - 1 });
  try {
    const { cwd, setup } = (await runtime.sessions.state(session)).workspace;
    return { session, prompt, follower, cwd, model: setup?.model.name ?? '', tools: setup?.tools ?? builtInTools() };
  } catch (error) {
    follower.close();
    throw error;
  }
}

/** A turn may end on an approval that an earlier one asked for. */
async function askedBefore({ store }: Runtime, session: string, seq: number): Promise<Question | null> {
  let last: StoredEvent | undefined;
  for await (const page of readEvents(store, session, 0, ['question.asked']))
    last = page.findLast((one) => one.seq < seq) ?? last;
  const event = last && decodeEvent(last);
  return event?.type === 'question.asked' ? event.data : null;
}

/** Streams one prompt's own turn to a client, and returns how it ended. */
export async function streamTurn(
  runtime: Runtime,
  watched: Watched,
  caller: Caller,
  watching: Watching,
): Promise<TurnEnd | null> {
  const { session, prompt, follower, cwd, model } = watched;
  const { detach, after = 0, until = 0 } = watching;
  const isOwn = (event: LoggedEvent): boolean => 'prompt' in event.data && event.data.prompt === prompt;
  /** `steers`: the prompt has no turn of its own, and ends as the one that it joins. */
  let [began, inHooks, inTurn, steers] = ['', false, false, false];
  let question: Question | null = null;
  try {
    for await (const item of follower.items(caller.signal)) {
      if (item.kind === 'failed') throw item.error;
      if (item.kind !== 'event' && item.kind !== 'caught_up' && inTurn) await caller.send(item);
      if (item.kind !== 'event') continue;

      const { event } = item;
      if (event.seq === prompt) {
        began = event.time;
        const tools = watched.tools.map(({ name }) => name);
        await caller.send({ kind: 'accepted', session_id: session, seq: prompt, cwd, model, tools });
        faultPoint('after-accept');
        if (detach) return null;
      }
      if (event.type === 'prompt.dropped' && isOwn(event)) return endOfDropped(session, event.data);
      if (event.type === 'prompt.held' && isOwn(event)) {
        const open = openQuestion((await runtime.sessions.state(session)).turns)?.asked;
        if (open && open.id === event.data.question) {
          await caller.send({ kind: 'notice', text: 'The message waits until this question is answered.' });
          return endOfHeld(session, open);
        }
        steers = true;
      }
      inTurn ||= steers || ((event.type === 'turn.started' || event.type === 'turn.resumed') && isOwn(event));
      inHooks ||= event.type === 'hooks.started' && isOwn(event);
      if (inTurn ? !EVENTS[event.type].streamed : !(inHooks && BEFORE_TURN.includes(event.type))) continue;

      if (event.seq > after && watching.subagents)
        for await (const covered of coveredBy(runtime.store, event)) await caller.send(covered);
      if (event.seq > after) await caller.send(item);
      if (event.type === 'question.asked') question = event.data;
      if (
        (event.type === 'turn.ended' || event.type === 'turn.paused') &&
        (steers || isOwn(event)) &&
        event.seq >= until
      ) {
        const durationMs = Date.parse(event.time) - Date.parse(began);
        if (event.data.outcome === 'waiting') question ??= await askedBefore(runtime, session, event.seq);
        return await endOfReport(runtime.store, session, event.data, question, durationMs);
      }
    }
    throw failure('the client left before the turn ended.');
  } finally {
    follower.close();
  }
}
