// A client that takes a flow with steps from its start to its end, over and over, however often it is cut short.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../client/connection/connection.ts';
import type { World } from '../support/world.ts';
import { markedCommand } from './traces.ts';
import { type Line, Witness } from './witness.ts';

const PAUSE_MS = 40;
const OPTIONS = { permission_mode: 'bypassPermissions' } as const;
const LOCK = 'the-release';

/** `flaky` uses up its retry, so that `on_failure` runs, and passes once it is resumed. */
const RELEASE = {
  params: { job: {} },
  lock: LOCK,
  steps: [
    { name: 'build', run: markedCommand('run build'), retries: 2 },
    { name: 'flaky', run: markedCommand('run flaky', 3), retries: 1 },
    { name: 'notes', prompt: 'do-notes', check: markedCommand('check notes', 2), retries: 1 },
    { name: 'signoff', approve: 'Ship it?' },
    { name: 'ship', run: markedCommand('run ship') },
  ],
  on_failure: markedCommand('undo flaky'),
};
/** It takes the lock and runs nothing. */
const PROBE = {
  params: { runs: { type: 'boolean', default: false } },
  lock: LOCK,
  steps: [{ name: 'nothing', run: 'true', when: { runs: true } }],
};

export function addReleaseFlows(world: World): void {
  for (const [name, flow] of Object.entries({ release: RELEASE, probe: PROBE }))
    world.skill(name, '', `metadata:\n  annal.flow: |\n    ${JSON.stringify(flow)}`);
}

/** The run that keeps a new one from the lock, if any does. */
export async function lockHolder(connection: Connection): Promise<string | null> {
  let holder: string | null = null;
  const end = await connection.request('prompt', { command: randomUUID(), text: '/probe' }, (item) => {
    if (item.kind === 'event' && item.event.type === 'lock.refused') holder = item.event.data.holder.run;
  });
  if (end?.exit !== (holder ? 1 : 0)) throw new Error(`the lock could not be tried: ${end?.error}`);
  return holder;
}

export class Releaser extends Witness {
  protected override readonly expectedFailure = new RegExp(`step "flaky", its command failed|${LOCK}`);

  /** Does the one thing that its run needs next. False if that was to start a new one and `again` forbids it. */
  async advance(line: Line, again = true): Promise<boolean> {
    const { connection } = line;
    const status = this.exists ? await connection.request('status', { session: this.session }) : null;
    const run = status?.runs.at(-1);
    if (status?.question?.kind === 'approve') {
      await connection.request('approve', { command: randomUUID(), question: status.question.id });
      this.approvals.add(status.question.id);
      line.onApproved?.();
    } else if (status?.question) await this.say(line, 'yes', OPTIONS);
    else if (run && run.phase !== 'done') await this.resume(line, run.id, OPTIONS);
    else if (again) await this.say(line, `/release job=${randomUUID()}`, OPTIONS);
    else return false;
    await sleep(PAUSE_MS);
    return true;
  }
}
