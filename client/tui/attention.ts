import { basename } from 'node:path';
import type { Block } from '../conversation/view.ts';
import type { FollowedSession } from '../followed-session.ts';
import type { Screen } from './screen.ts';

const TITLES = { working: 'Working', asking: 'Needs your answer', ready: 'Ready' };
type Standing = keyof typeof TITLES;

function standingOf(session: FollowedSession | null): Standing {
  if (!session?.status) return 'ready';
  const { isBusy, question } = session.conversation;
  if (isBusy) return 'working';
  return question ? 'asking' : 'ready';
}

/** Tells someone in another window, by the title and the bell, that a turn needs them. */
export class Attention {
  readonly #screen: Screen;
  #working: FollowedSession | null = null;

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  update(session: FollowedSession | null, cwd: string, news: readonly Block[]): void {
    const standing = standingOf(session);
    this.#screen.setTitle(`${TITLES[standing]} · ${session?.status?.name ?? basename(cwd)} · Annal`);
    // Whoever cancelled a turn knows that it has ended.
    const wasStopped = news.some((block) => block.kind === 'note' && block.topic === 'stop');
    if (session && session === this.#working && standing !== 'working' && !wasStopped) this.#screen.ring();
    this.#working = standing === 'working' ? session : null;
  }
}
