import { isatty } from 'node:tty';
import type { Method, ParamsOf, Results } from '../../../shared/protocol/methods.ts';
import { grouped } from '../../../shared/wording.ts';
import type { Client } from '../../connection/client.ts';
import { printAside, printRecorded, STDERR, STDOUT, warn } from '../../terminal/output.ts';

/** A command's request: notices and progress go to stderr, and the text of a document to `onText`. */
export function ask<M extends Method>(
  client: Client,
  method: M,
  params: ParamsOf<M>,
  onText: (text: string) => void = printRecorded,
): Promise<Results[M]> {
  const progress = new Progress(method);
  let textOnScreen = false;
  return client
    .request(method, params, (item) => {
      if (item.kind === 'progress' && !textOnScreen) progress.show(item.done, item.total);
      if (item.kind === 'notice') {
        progress.clear();
        warn(item.text);
      }
      if (item.kind === 'text') {
        // Redrawing the progress line would erase the document's last one.
        textOnScreen = isatty(STDOUT);
        if (textOnScreen) progress.clear();
        onText(item.text);
      }
    })
    .finally(() => progress.clear());
}

const REDRAW_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

/** One line on a terminal's stderr, redrawn in place. A command that ends at once shows none. */
class Progress {
  readonly #label: string;
  readonly #enabled = isatty(STDERR) && process.env.TERM !== 'dumb';
  #lastChange = Date.now();
  #visible = false;

  constructor(label: string) {
    this.#label = label;
  }

  show(done: number, total: number): void {
    if (!this.#enabled || Date.now() - this.#lastChange < REDRAW_MS) return;
    const amount = total > 0 ? `${Math.floor((100 * done) / total)}%` : grouped(done);
    printAside(`${CLEAR_LINE}${this.#label}: ${amount}`);
    this.#lastChange = Date.now();
    this.#visible = true;
  }

  clear(): void {
    if (this.#visible) printAside(CLEAR_LINE);
    this.#visible = false;
  }
}
