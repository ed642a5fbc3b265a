import { homedir } from 'node:os';
import { type Component, Input, matchesKey, SelectList } from '@mariozechner/pi-tui';
import { oneLine } from '../../shared/escape.ts';
import type { SessionView } from '../../shared/protocol/views.ts';
import { shortId } from '../../shared/wording.ts';
import { localTime } from '../terminal/table.ts';
import type { Screen } from './screen.ts';
import { bold, dim, LIST_THEME } from './view/style.ts';
import { fit, shortenPaths } from './view/text.ts';

const VISIBLE = 10;

function listOf(sessions: readonly SessionView[], filter: string): SelectList {
  const words = filter.toLowerCase().split(/\s+/);
  const items = sessions
    .filter(({ id, name, title, cwd }) =>
      words.every((word) => [id, name, title, cwd].join(' ').toLowerCase().includes(word)),
    )
    .map(({ id, name, title, state, updated }) => ({
      value: id,
      label: oneLine(name ?? shortId(id)),
      description: `${localTime(updated).slice(0, -3)}  ${state.padEnd(7)}  ${oneLine(title)}`,
    }));
  const theme = { ...LIST_THEME, noMatch: () => dim('  No session matches.') };
  return new SelectList(items, VISIBLE, theme, { minPrimaryColumnWidth: 10, maxPrimaryColumnWidth: 24 });
}

/** Lets the user choose a session, those of `cwd` first. Null if they choose none. */
export function pickSession(screen: Screen, all: readonly SessionView[], cwd: string): Promise<string | null> {
  const sessions = all.toSorted((a, b) => Number(b.cwd === cwd) - Number(a.cwd === cwd));
  const filter = new Input();
  filter.focused = true;
  let list = listOf(sessions, '');
  let done = false;

  function render(width: number): string[] {
    const chosen = sessions.find(({ id }) => id === list.getSelectedItem()?.value);
    const folder = chosen ? `in ${oneLine(shortenPaths(chosen.cwd, { cwd: '/', home: homedir() }))}` : '';
    const title = `${bold('Resume a session')}  ${dim('type to filter · ↑ ↓ · Enter · Esc leaves')}`;
    const lines = [title, ...filter.render(width), ...list.render(width), dim(`  ${folder}`)];
    return done ? [''] : lines.map((line) => fit(line, width));
  }

  return new Promise((resolve) => {
    function finish(id: string | null): void {
      done = true;
      resolve(id);
    }
    const handleInput: Component['handleInput'] = (data) => {
      const chosen = list.getSelectedItem();
      if (matchesKey(data, 'escape') || matchesKey(data, 'ctrl+c') || matchesKey(data, 'ctrl+d')) finish(null);
      else if (matchesKey(data, 'up') || matchesKey(data, 'down')) list.handleInput(data);
      else if (matchesKey(data, 'enter') && chosen) finish(chosen.value);
      else {
        filter.handleInput(data);
        list = listOf(sessions, filter.getValue());
      }
    };
    screen.show({ render, handleInput, invalidate() {} });
  });
}
