import type { Command } from 'commander';
import type { SearchHit } from '../../shared/protocol/views.ts';
import { nonEmpty } from '../arguments/values.ts';
import { listedId, table } from '../render/table.ts';
import { ask } from '../requests/ask.ts';
import { examples, type JsonFlag, jsonOption, show } from './parts.ts';

export function defineSearch(command: Command): void {
  command
    .description('find text in prompts, replies and skill runs')
    .argument('<text>', 'taken literally, in any letter case', nonEmpty)
    // The text may well start with a dash.
    .allowUnknownOption()
    .addOption(jsonOption())
    .addHelpText('after', examples('annal search "sales-2026.csv"'))
    .action(async (text: string, flags: JsonFlag) => show(await ask('search', { text }), flags, render));
}

function render(hits: SearchHit[]): string[] {
  if (hits.length === 0) return ['No match.'];
  const rows = hits.map(({ session_id, seq, snippet }) => [listedId(session_id), String(seq), snippet]);
  return table([['SESSION', 'SEQ', 'TEXT'], ...rows]);
}
