import { constants } from 'node:os';
import { type Component, ProcessTerminal, setCapabilities, TUI } from '@mariozechner/pi-tui';
import { withoutColor } from './view/style.ts';

const ENDING_SIGNALS = ['SIGHUP', 'SIGTERM', 'SIGQUIT'] as const;
/** How long to wait for the release of the key that left, which the shell would otherwise get. */
const DRAIN_MS = 300;

class Terminal extends ProcessTerminal {
  override write(data: string): void {
    super.write(process.env.NO_COLOR ? withoutColor(data) : data);
  }
}

/** The terminal in raw mode. It is put back however the process ends. */
export class Screen {
  readonly tui = new TUI(new Terminal());
  #open = false;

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
    this.tui.addChild(component);
    this.tui.setFocus(component);
    this.#start();
    this.tui.requestRender();
  }

  suspend(): void {
    this.#stop();
    // This returns once the process is continued, or at once where no shell controls the job.
    process.kill(0, 'SIGTSTP');
    this.#start();
    this.tui.requestRender(true);
  }

  /** Draws the last frame, and hands the terminal back. */
  async close(): Promise<void> {
    if (!this.#open) return;
    this.tui.requestRender();
    await this.tui.terminal.drainInput(DRAIN_MS);
    this.#stop();
  }

  #start(): void {
    if (!this.#open) this.tui.start();
    this.#open = true;
  }

  #stop(): void {
    if (!this.#open) return;
    this.#open = false;
    this.tui.stop();
  }
}
