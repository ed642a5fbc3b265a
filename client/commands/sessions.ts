import type { Command } from 'commander';
import type { SessionView } from '../../shared/protocol/views.ts';
import { listedId, listing, localTime } from '../render/table.ts';
import { ask } from '../requests/ask.ts';
import { type JsonFlag, jsonOption, show } from './parts.ts';

export function defineSessions(command: Command): void {
  command
    .description('list every session, newest first')
    .addOption(jsonOption())
    .action(async (flags: JsonFlag) => show(await ask('sessions', {}), flags, render));
}

function fromHome(path: string): string {
  const home = process.env.HOME;
  return home && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

function render(sessions: SessionView[]): string[] {
  return listing(
    ['SESSION', 'NAME', 'STATE', 'UPDATED', 'DIRECTORY', 'TITLE'],
    sessions.map(({ id, name, state, updated, cwd, title }) => [
      listedId(id),
      name ?? '',
      state,
      localTime(updated),
      fromHome(cwd),
      title,
    ]),
    'No sessions yet.',
  );
}
