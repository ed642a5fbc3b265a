import { Editor, matchesKey, type TUI } from '@mariozechner/pi-tui';
import { escapeControls } from '../../../shared/escape.ts';
import { dim, LIST_THEME } from '../view/style.ts';

const TAB = '\t';
const NEW_LINE = '\n';
const BACKSPACE = '\x7f';
/** The editor lays out all of its text for every frame, and folds only what is pasted. */
const LONGEST_IN_HISTORY = 20_000;

const editable = (text: string): string => escapeControls(text.replaceAll('\r\n', '\n')).replaceAll('\t', '    ');

/** The editor, with an Enter that leaves the text in place: whoever is told of it may hold it back. */
export class PromptEditor extends Editor {
  readonly #onEnter: () => void;

  constructor(tui: TUI, onEnter: () => void) {
    super(tui, { borderColor: dim, selectList: LIST_THEME }, { paddingX: 2, autocompleteMaxVisible: 8 });
    this.disableSubmit = true;
    this.#onEnter = onEnter;
  }

  override handleInput(data: string): void {
    // A bare line feed, which is Ctrl-J, also counts as "enter".
    if (matchesKey(data, 'enter') && data !== NEW_LINE) this.#enter();
    // The editor drops ASCII's control characters, and would draw the others.
    else super.handleInput(data.replace(/[\u0080-\uffff]+/g, escapeControls));
    // It opens the list by itself only at the first slash.
    const stacks = data === '/' && /^(\/\S+ +)+\/$/.test(this.getText());
    if (stacks && !this.isShowingAutocomplete()) super.handleInput(TAB);
  }

  remember(text: string): void {
    if (text.length <= LONGEST_IN_HISTORY) this.addToHistory(editable(text));
  }

  /** Puts text back, before whatever has been typed since. */
  restore(text: string): void {
    const texts = [editable(text), this.getExpandedText()].filter(Boolean);
    this.setText('');
    super.handleInput(`\x1b[200~${texts.join('\n')}\x1b[201~`);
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
