import { type Component, matchesKey } from '@mariozechner/pi-tui';
import { messageOf } from '../../../shared/errors.ts';
import { type Picker, promptPicker } from '../picker.ts';
import type { Screen } from '../screen.ts';
import { editExternally } from './external-editor.ts';
import { PromptEditor } from './prompt-editor.ts';

type Owner = {
  enter(): void;
  history(): Promise<string[]>;
  /** Takes a key that had to wait. */
  handleInput(data: string): void;
  warn(text: string): void;
};

/** Where a prompt is written: the editor, and the other ways to fill it, from history or an editor of one's own. */
export class Composer implements Component {
  readonly editor: PromptEditor;
  readonly #screen: Screen;
  readonly #owner: Owner;
  /** In the editor's place, while it is open. */
  #picker: Picker | null = null;
  /** While ↑ and ↓ go through the history. The first entry is the empty draft. */
  #browsing: { texts: string[]; at: number } | null = null;
  /** The keys that came while the history was being read. */
  #waiting: string[] | null = null;

  constructor(screen: Screen, owner: Owner) {
    this.#screen = screen;
    this.#owner = owner;
    this.editor = new PromptEditor(screen.tui, () => owner.enter());
    this.editor.focused = true;
  }

  /** Whether it must have every key for now. */
  get isModal(): boolean {
    return this.#picker !== null || this.#waiting !== null;
  }

  render(width: number): string[] {
    return (this.#picker ?? this.editor).render(width);
  }

  invalidate(): void {}

  handleInput(data: string): void {
    const empty = this.editor.getText() === '';
    const browsing = empty ? null : this.#browsing;
    this.#browsing = null;
    if (this.#waiting) this.#waiting.push(data);
    else if (this.#picker) this.#picker.handleInput(data);
    else if (browsing && matchesKey(data, 'up')) this.#browse(browsing.texts, browsing.at + 1);
    else if (browsing && matchesKey(data, 'down')) this.#browse(browsing.texts, browsing.at - 1);
    else if (empty && matchesKey(data, 'up')) void this.#withHistory((texts) => this.#browse(['', ...texts], 1));
    else if (matchesKey(data, 'ctrl+r')) void this.#withHistory((texts) => void this.#search(texts));
    else if (matchesKey(data, 'ctrl+g')) void this.#editOutside();
    else this.editor.handleInput(data);
  }

  async pick(picker: Picker): Promise<string | null> {
    this.#picker = picker;
    this.#screen.tui.requestRender();
    const chosen = await picker.chosen;
    this.#picker = null;
    this.#screen.tui.requestRender();
    return chosen;
  }

  async #withHistory(use: (texts: string[]) => void): Promise<void> {
    const waiting: string[] = [];
    this.#waiting = waiting;
    use(await this.#owner.history());
    this.#waiting = null;
    for (const data of waiting) this.#owner.handleInput(data);
    this.#screen.tui.requestRender();
  }

  #browse(texts: string[], wanted: number): void {
    const at = Math.min(wanted, texts.length - 1);
    this.editor.replace(texts[at] ?? '');
    this.#browsing = { texts, at };
  }

  async #search(texts: string[]): Promise<void> {
    const text = await this.pick(promptPicker(texts, this.editor.getExpandedText()));
    if (text !== null) this.editor.replace(text);
  }

  async #editOutside(): Promise<void> {
    try {
      await this.#screen.lend(async () => this.editor.replace(await editExternally(this.editor.getExpandedText())));
    } catch (error) {
      this.#owner.warn(messageOf(error));
    }
  }
}
