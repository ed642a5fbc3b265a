import { isatty } from 'node:tty';
import type { Item } from '../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';
import { printJson, STDERR, STDOUT } from '../io/output.ts';
import { commentary } from './commentary.ts';
import { streamJson } from './stream-json.ts';
import { pipedText, terminalText } from './text.ts';

export const FORMATS = ['text', 'json', 'stream-json'] as const;
export type Format = (typeof FORMATS)[number];

export type OutputFlags = { outputFormat: Format; includePartialMessages?: true; verbose?: true };

/** Shows one turn. */
export type Printer = { item?(item: Item): void; end(end: TurnEnd): void };

const PRINTERS: Record<Format, (flags: OutputFlags) => Printer> = {
  text: () => (isatty(STDOUT) ? terminalText() : pipedText),
  json: () => ({ end: ({ result }) => printJson(result) }),
  'stream-json': (flags) => streamJson(flags.includePartialMessages ?? false),
};

/** The chosen format on stdout, with the commentary on stderr. A turn's end also sets the exit code. */
export function printerFor(flags: OutputFlags, stdout = PRINTERS[flags.outputFormat](flags)): Required<Printer> {
  const stderr = commentary(flags.verbose ?? isatty(STDERR));
  return {
    item(item) {
      stdout.item?.(item);
      stderr.item(item);
    },
    end(end) {
      process.exitCode = end.exit;
      stdout.end(end);
      stderr.end(end);
    },
  };
}

/** For an end that came before any turn did. */
export function reportEnd(outputFormat: Format, end: TurnEnd): void {
  printerFor({ outputFormat }).end(end);
}
