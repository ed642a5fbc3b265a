import { isatty } from 'node:tty';
import { grouped } from '../../shared/wording.ts';
import { printAside, STDERR } from './output.ts';

const REDRAW_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

/** One line on a terminal's stderr, redrawn in place. A command that ends at once shows none. */
export class Progress {
  private readonly label: string;
  private readonly enabled = isatty(STDERR) && process.env.TERM !== 'dumb';
  private lastChange = Date.now();
  private visible = false;

  constructor(label: string) {
    this.label = label;
  }

  show(done: number, total: number): void {
    if (!this.enabled || Date.now() - this.lastChange < REDRAW_MS) return;
    const amount = total > 0 ? `${Math.floor((100 * done) / total)}%` : grouped(done);
    printAside(`${CLEAR_LINE}${this.label}: ${amount}`);
    this.lastChange = Date.now();
    this.visible = true;
  }

  clear(): void {
    if (this.visible) printAside(CLEAR_LINE);
    this.visible = false;
  }
}
