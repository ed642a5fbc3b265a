import { refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { JobView } from '../../../shared/protocol/views.ts';
import { personOf, refuseFromTool } from '../../caller.ts';
import { liveAgents } from '../../core/agents/next.ts';
import type { Job } from '../../core/jobs.ts';
import type { Session } from '../../core/session.ts';
import { findSession, refuseSubagent } from '../../store/lookup.ts';
import { modeChange } from '../agents/briefing.ts';
import { RECOVERY } from '../sessions/driver.ts';
import type { Wait } from '../sessions/runner.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

const viewOf = ({ id, command, output, started, end }: Job): JobView => ({
  id,
  command,
  state: end?.state ?? 'running',
  output,
  started,
  ended: end?.time ?? null,
});

/** The methods about what a session has under way. None of them waits for its turn. */
export function turnMethods({
  store,
  sessions,
  commands,
  jobs,
  live,
}: Runtime): Pick<Handlers, 'mode' | 'progress' | 'jobs'> {
  /** A turn that runs passes its mode on by itself. A paused one cannot, though its subagents work on. */
  async function passModeOn(id: string, command: string, onWait: Wait): Promise<void> {
    const parent = await sessions.state(id);
    if (!parent.turns.turn?.paused) return;
    for (const { agent } of liveAgents(parent)) {
      await sessions.interject(
        agent,
        `${command}:${agent}`,
        (child) => modeChange(child, parent)[0]?.input ?? null,
        onWait,
      );
      await passModeOn(agent, command, onWait);
    }
  }

  return {
    async mode({ command, session, mode }, caller) {
      refuseFromTool(caller, 'change a permission mode');
      const row = await findSession(store, session);
      await refuseSubagent(store, row, 'change its mode');
      const { id, imported } = row;
      const input = ({ turns }: Session): Fact | null =>
        turns.turn && { type: 'mode.changed', actor: 'user', data: { mode, by: personOf(caller) } };
      const onWait = async (): Promise<void> => caller.signal.throwIfAborted();
      const changed = await commands.once(command, {
        first: async () => !imported && sessions.interject(id, command, input, onWait),
        isSame: ({ session, event }) => session === id && event.type === 'mode.changed' && event.data.mode === mode,
        again: () => true,
      });
      if (changed) await passModeOn(id, command, onWait);
      return { changed };
    },

    async progress({ session, ...progress }, { env }) {
      const call = live.get(session);
      if (!call || call.call !== env.ANNAL_TOOL_CALL) return { shown: false };
      await call.report(progress);
      return { shown: true };
    },

    async jobs({ session, stop }, caller) {
      const { id, imported } = await findSession(store, session);
      if (imported) return [];
      for (const lost of jobs.lostIn(await sessions.state(id)))
        await sessions.interject(
          id,
          RECOVERY,
          () => lost,
          async () => caller.signal.throwIfAborted(),
        );
      if (stop !== undefined) {
        const job = (await sessions.state(id)).jobs.find((one) => one.id === stop);
        if (!job) throw refusal(`session ${id} has no job "${stop}". "annal jobs ${id}" lists them.`);
        const stopping = jobs.stop(id, stop);
        if (!stopping && !job.end)
          throw refusal(`${stop} runs under another daemon, on ${job.host}. Stop it from there.`);
        await stopping?.recorded;
      }
      return (await sessions.state(id)).jobs.map(viewOf);
    },
  };
}
