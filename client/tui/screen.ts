import { constants } from 'node:os';
import { type Component, CURSOR_MARKER, ProcessTerminal, setCapabilities, TUI } from '@mariozechner/pi-tui';
import { clip } from '../../shared/escape.ts';
import { Scrollback } from './scrollback.ts';
import { withoutColor } from './view/style.ts';

const ENDING_SIGNALS = ['SIGHUP', 'SIGTERM', 'SIGQUIT'] as const;
/** How long to wait for the release of the key that left, which the shell would otherwise get. */
const DRAIN_MS = 300;
/** Erases the screen and the scrollback. pi-tui writes it before a frame that it draws whole. */
const CLEAR_ALL = '\x1b[2J\x1b[H\x1b[3J';
const SAVE_TITLE = '\x1b[22;0t';
const RESTORE_TITLE = '\x1b[23;0t';
const BELL = '\x07';

/** Where pi-tui writes. It spares the scrollback, and obeys NO_COLOR. */
class Terminal extends ProcessTerminal {
  readonly #scrollback = new Scrollback();
  #next = { lines: [''], columns: 0 };

  /** Takes note of the frame that is about to be written. The cursor is always given a place, so that it is known. */
  expect(lines: string[]): string[] {
    const hasCursor = lines.slice(-this.rows).some((line) => line.includes(CURSOR_MARKER));
    const placed = hasCursor ? lines : [...lines.slice(0, -1), CURSOR_MARKER + (lines.at(-1) ?? '')];
    this.#scrollback.drawn(this.#next);
    this.#next = { lines: placed, columns: this.columns };
    return placed;
  }

  override write(data: string): void {
    const [before = '', frame] = data.split(CLEAR_ALL);
    const output = frame === undefined ? data : before + this.#redrawn(frame);
    super.write(process.env.NO_COLOR ? withoutColor(output) : output);
  }

  /** Erases our lines, for another program to write in their place. */
  vacate(): void {
    this.#scrollback.drawn(this.#next);
    this.write(this.#scrollback.erase(this));
    this.#scrollback.interrupted();
  }

  #redrawn(frame: string): string {
    const erasing = this.#scrollback.erase(this);
    const first = this.#scrollback.resumeAt(this.#next, this.rows);
    return erasing + frame.split('\r\n').slice(first).join('\r\n');
  }
}

/** The terminal in raw mode. It is put back, with its title, however the process ends. */
export class Screen {
  readonly #terminal = new Terminal();
  readonly tui = new TUI(this.#terminal);
  #open = false;
  #title = 'Annal';

  constructor() {
    // A link's address is to be read, and not hidden behind its text.
    setCapabilities({ images: null, trueColor: false, hyperlinks: false });
    process.on('exit', () => this.#stop());
    for (const signal of ENDING_SIGNALS) process.on(signal, () => process.exit(128 + constants.signals[signal]));
    // The terminal is gone.
    for (const stream of [process.stdin, process.stdout]) stream.on('error', () => process.exit(1));
    process.stdin.on('end', () => process.exit(1));
  }

  /** Makes `component` all that is drawn, and gives it the keys. */
  show(component: Component): void {
    this.tui.clear();
    this.tui.addChild({ render: (width) => this.#terminal.expect(component.render(width)), invalidate() {} });
    this.tui.setFocus(component);
    this.#start();
    this.tui.requestRender();
  }

  setTitle(text: string): void {
    const title = clip(text);
    if (this.#open && title !== this.#title) this.#terminal.setTitle(title);
    this.#title = title;
  }

  ring(): void {
    this.#terminal.write(BELL);
  }

  /** Hands the terminal to another program until `work` is done. */
  async lend<T>(work: () => T | Promise<T>): Promise<T> {
    this.#terminal.vacate();
    // pi-tui forgets its frame, and so leaves the cursor where it is as it stops.
    this.tui.requestRender(true);
    this.#stop();
    try {
      return await work();
    } finally {
      this.#start();
      this.tui.requestRender(true);
    }
  }

  suspend(): void {
    // This returns once the process is continued, or at once where no shell controls the job.
    void this.lend(() => process.kill(0, 'SIGTSTP'));
  }

  /** Draws the last frame, and hands the terminal back. */
  async close(): Promise<void> {
    if (!this.#open) return;
    this.tui.requestRender();
    await this.tui.terminal.drainInput(DRAIN_MS);
    this.#stop();
  }

  #start(): void {
    if (this.#open) return;
    this.#open = true;
    this.#terminal.write(SAVE_TITLE);
    this.#terminal.setTitle(this.#title);
    this.tui.start();
  }

  #stop(): void {
    if (!this.#open) return;
    this.#open = false;
    this.tui.stop();
    // A terminal that saves no titles is left with none, and shows its own.
    this.#terminal.setTitle('');
    this.#terminal.write(RESTORE_TITLE);
  }
}
