import { setTimeout as sleep } from 'node:timers/promises';
import type { PastPrompt } from '../../../shared/protocol/views.ts';
import type { Client } from '../../connection/client.ts';
import type { PromptSender } from '../prompt-sender.ts';
import { LONGEST_UNFOLDED } from './prompt-editor.ts';

/** Keys wait while the history is read, so a daemon that does not answer is not waited for. */
const PATIENCE_MS = 2000;

type Entry = Omit<PastPrompt, 'session_id'> & { session_id?: string };

/** What was typed before. It is read from the log each time, so that what is redacted or deleted is gone from it. */
export class History {
  readonly #client: Client;
  /** Newest first. */
  readonly #unlogged: Entry[] = [];

  constructor(client: Client) {
    this.#client = client;
  }

  /** For what reaches no log: the UI's own commands, and prompts that were refused. */
  keep(text: string): void {
    if (text.length <= LONGEST_UNFOLDED) this.#unlogged.unshift({ text, time: new Date().toISOString() });
  }

  /** Newest first, each once, and this session's before the project's others. */
  async read(sender: PromptSender): Promise<string[]> {
    const reading = sender.sent.then(() => this.#client.request('history', { session: sender.session?.id }));
    const logged = await Promise.race([reading.catch(() => []), sleep(PATIENCE_MS, [], { ref: false })]);
    const isOwn = ({ session_id }: Entry): number => Number(!session_id || session_id === sender.session?.id);
    const entries = [...this.#unlogged, ...logged].sort((a, b) => isOwn(b) - isOwn(a) || b.time.localeCompare(a.time));
    return [...new Set(entries.map(({ text }) => text))];
  }
}
