import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PACKAGE_ROOT } from '../shared/installation.ts';
import type { Run } from '../tests/support/program.ts';
import { createWorld, type World } from '../tests/support/world.ts';
import { InstantModel } from './instant-model.ts';

type Variables = Record<string, string>;

const QUIET_PEER = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', DISABLE_AUTOUPDATER: '1', IS_SANDBOX: '1' };

/** A program under measurement, in a temporary home with an instant model: Annal, or Claude Code at `peer`. */
export class Subject {
  readonly model = new InstantModel();
  readonly isPeer: boolean;
  readonly program: string;
  /** Claude Code is at its leanest with `--bare`, which also leaves out its skills. */
  lean: string[];
  world!: World;

  constructor(peer: string | null) {
    this.isPeer = peer !== null;
    this.program = peer ?? join(PACKAGE_ROOT, 'your_program.sh');
    this.lean = peer ? ['--bare'] : [];
  }

  static async open(peer: string | null = null, env: Variables = {}): Promise<Subject> {
    if (peer && Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
      throw new Error(
        'Measure Claude Code only in a network namespace with nothing but loopback. See docs/performance.md.',
      );
    }
    const subject = new Subject(peer);
    const variables = { ...(await subject.model.listen()), ...(peer && QUIET_PEER), ANNAL_IDLE_SECONDS: '600', ...env };
    subject.world = await createWorld({ api: 'none', env: variables });
    return subject;
  }

  run(args: string[], env?: Variables): Promise<Run> {
    return this.world.run([...args, ...this.lean], { program: this.program, env });
  }

  start(args: string[], env?: Variables): Run {
    return this.world.start([...args, ...this.lean], { program: this.program, stdin: null, env });
  }

  /** Many turns of one session, through one client. `after` is called between them. */
  async converse(
    turns: number,
    { env, after, say = ordinary }: { env?: Variables; after?: (turn: number) => unknown; say?: typeof ordinary } = {},
  ): Promise<void> {
    const client = this.start(
      ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'],
      env,
    );
    const exit = new AbortController();
    client.done.then(() => exit.abort(client.err));
    for (let turn = 1; turn <= turns; turn++) {
      client.child.stdin.write(`${JSON.stringify({ type: 'user', message: { role: 'user', content: say(turn) } })}\n`);
      while (!client.out.includes('"type":"result"')) await once(client.child.stdout, 'data', { signal: exit.signal });
      if (client.out.includes('"is_error":true')) throw new Error(`Turn ${turn} failed: ${client.out}`);
      client.out = '';
      await after?.(turn);
    }
    client.child.stdin.end();
    await client.done;
  }

  /** After a pause, in which the daemon collects its garbage. */
  async daemonMegabytes(): Promise<number> {
    await sleep(2500);
    return megabytes(await this.world.daemonPid(), 'Rss');
  }

  databaseMegabytes(): number {
    const files = readdirSync(this.world.annalHome).filter((name) => name.startsWith('annal.db'));
    return files.reduce((sum, name) => sum + statSync(join(this.world.annalHome, name)).size, 0) / 1e6;
  }

  async close(): Promise<void> {
    await this.world.close();
    this.model.close();
  }
}

const ordinary = (turn: number): string => `Question ${turn}: ${'word '.repeat(20)}`;

/** Linux only. */
export function megabytes(pid: number | undefined, kind: 'Rss' | 'Pss'): number {
  const kilobytes = new RegExp(`^${kind}:\\s+(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1];
  return Number(kilobytes) / 1024;
}

export async function using<T>(opening: Promise<Subject>, work: (subject: Subject) => Promise<T>): Promise<T> {
  const subject = await opening;
  return work(subject).finally(() => subject.close());
}
