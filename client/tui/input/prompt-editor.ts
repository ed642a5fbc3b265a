import { Editor, matchesKey, type TUI } from '@mariozechner/pi-tui';
import { escapeControls } from '../../../shared/escape.ts';
import { bold, cyan, dim, LIST_THEME } from '../view/style.ts';

const TAB = '\t';
const NEW_LINE = '\n';
const BACKSPACE = '\x7f';
/** The editor turns a tab into spaces, so it holds this in its place: a code point that Unicode keeps for such use. */
const HELD_TAB = '\ufdd0';
const PASTE = { start: '\x1b[200~', end: '\x1b[201~' };
/** The editor lays out all of its text for every frame, and folds only what is pasted. */
export const LONGEST_UNFOLDED = 20_000;
/** The editor cannot wrap a wide character into less. */
const NARROWEST = 8;

const editable = (text: string): string => escapeControls(text.replaceAll('\r\n', '\n')).replaceAll(TAB, HELD_TAB);

/** The editor, with an Enter that leaves the text in place: whoever is told of it may hold it back. */
export class PromptEditor extends Editor {
  readonly #onEnter: () => void;

  constructor(tui: TUI, onEnter: () => void) {
    super(tui, { borderColor: dim, selectList: LIST_THEME }, { paddingX: 2, autocompleteMaxVisible: 8 });
    this.disableSubmit = true;
    this.#onEnter = onEnter;
  }

  override handleInput(input: string): void {
    const data = input.startsWith(PASTE.start) ? input.replaceAll(TAB, HELD_TAB) : input;
    // A bare line feed, which is Ctrl-J, also counts as "enter".
    if (matchesKey(data, 'enter') && data !== NEW_LINE) this.#enter();
    // The editor drops ASCII's control characters, and would draw the others.
    else super.handleInput(data.replace(/[\u0080-\uffff]+/g, escapeControls));
    // It opens the list by itself only at the first slash.
    const stacks = data === '/' && /^(\/\S+ +)+\/$/.test(this.getText());
    if (stacks && !this.isShowingAutocomplete()) super.handleInput(TAB);
  }

  override getExpandedText(): string {
    return super.getExpandedText().replaceAll(HELD_TAB, TAB);
  }

  /** The prompt's mark goes in the padding of the first line of text. */
  override render(width: number): string[] {
    const lines = super.render(Math.max(width, NARROWEST)).map((line) => line.replaceAll(HELD_TAB, '⇥'));
    return lines.map((line, i) => (i === 1 ? bold(cyan('›')) + line.slice(1) : line));
  }

  replace(text: string): void {
    if (text.length <= LONGEST_UNFOLDED) this.setText(editable(text));
    else this.#paste(text);
  }

  /** Puts text back, before whatever has been typed since. */
  restore(text: string): void {
    this.#paste([text, this.getExpandedText()].filter(Boolean).join('\n'));
  }

  #paste(text: string): void {
    this.setText('');
    super.handleInput(PASTE.start + editable(text) + PASTE.end);
  }

  #enter(): void {
    const { line, col } = this.getCursor();
    if (this.getLines()[line]?.[col - 1] === '\\') {
      super.handleInput(BACKSPACE);
      super.handleInput(NEW_LINE);
      return;
    }
    // With a list open it completes the word, and sends only what was complete already.
    const typed = this.getText().trim();
    if (this.isShowingAutocomplete()) super.handleInput(TAB);
    if (this.getText().trim() === typed) this.#onEnter();
  }
}
