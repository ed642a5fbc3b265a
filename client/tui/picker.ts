import { homedir } from 'node:os';
import { type Component, Input, matchesKey, type SelectItem, SelectList } from '@mariozechner/pi-tui';
import { glimpse, oneLine } from '../../shared/escape.ts';
import type { SessionView } from '../../shared/protocol/views.ts';
import { shortId } from '../../shared/wording.ts';
import { localTime } from '../terminal/table.ts';
import { bold, dim, LIST_THEME } from './view/style.ts';
import { fit, shortenPaths } from './view/text.ts';

const VISIBLE = 10;

/** The filter looks in `searched`. `detail` is shown while it is the one selected. */
type Entry = SelectItem & { searched: string; detail?: string };

/** A list that is filtered by typing. */
export class Picker implements Component {
  /** Null if the user chooses nothing. */
  readonly chosen: Promise<string | null>;
  readonly #title: string;
  readonly #entries: readonly Entry[];
  readonly #filter = new Input();
  #list: SelectList;
  #choose = (_value: string | null): void => {};
  #done = false;

  constructor(title: string, entries: readonly Entry[], filter = '') {
    this.#title = title;
    this.#entries = entries;
    this.#filter.focused = true;
    if (filter) this.#filter.handleInput(filter);
    this.#list = this.#filtered();
    this.chosen = new Promise((resolve) => {
      this.#choose = (value) => {
        this.#done = true;
        resolve(value);
      };
    });
  }

  render(width: number): string[] {
    if (this.#done) return [''];
    const selected = this.#list.getSelectedItem();
    const detail = this.#entries.find((entry) => entry === selected)?.detail;
    return [
      `${bold(this.#title)}  ${dim('type to filter · ↑ ↓ · Enter · Esc leaves')}`,
      ...this.#filter.render(width),
      ...this.#list.render(width),
      ...(detail ? [dim(`  ${detail}`)] : []),
    ].map((line) => fit(line, width));
  }

  invalidate(): void {}

  handleInput(data: string): void {
    const selected = this.#list.getSelectedItem();
    if (matchesKey(data, 'escape') || matchesKey(data, 'ctrl+c') || matchesKey(data, 'ctrl+d')) this.#choose(null);
    else if (matchesKey(data, 'up') || matchesKey(data, 'down')) this.#list.handleInput(data);
    else if (matchesKey(data, 'ctrl+r')) this.#list.handleInput('\x1b[B');
    else if (matchesKey(data, 'enter') && selected) this.#choose(selected.value);
    else {
      this.#filter.handleInput(data);
      this.#list = this.#filtered();
    }
  }

  #filtered(): SelectList {
    const words = this.#filter.getValue().toLowerCase().split(/\s+/);
    const items = this.#entries.filter(({ searched }) => words.every((word) => searched.toLowerCase().includes(word)));
    const theme = { ...LIST_THEME, noMatch: () => dim('  Nothing matches.') };
    return new SelectList(items, VISIBLE, theme, { minPrimaryColumnWidth: 10, maxPrimaryColumnWidth: 24 });
  }
}

/** Gives a session's id. Those of `cwd` come first. */
export function sessionPicker(sessions: readonly SessionView[], here: string): Picker {
  const entries = sessions
    .toSorted((a, b) => Number(b.cwd === here) - Number(a.cwd === here))
    .map(({ id, name, title, state, updated, cwd }) => ({
      value: id,
      label: oneLine(name ?? shortId(id)),
      description: `${localTime(updated).slice(0, -3)}  ${state.padEnd(7)}  ${oneLine(title)}`,
      searched: [id, name, title, cwd].join(' '),
      detail: `in ${oneLine(shortenPaths(cwd, { cwd: '/', home: homedir() }))}`,
    }));
  return new Picker('Resume a session', entries);
}

/** Gives a prompt's text. The search begins with the draft. */
export function promptPicker(prompts: readonly string[], draft: string): Picker {
  const entries = prompts.map((text) => ({ value: text, label: glimpse(text), searched: text }));
  return new Picker('Earlier prompts', entries, glimpse(draft));
}

/** Gives the key of a choice, which is a label and what it means. */
export function choicePicker(title: string, choices: Record<string, readonly [string, string]>): Picker {
  const entries = Object.entries(choices).map(([value, [label, description]]) => ({
    value,
    label,
    description,
    searched: label,
  }));
  return new Picker(title, entries);
}
