import { isatty } from 'node:tty';
import { escapeControls } from '../../../shared/escape.ts';
import type { Fact } from '../../../shared/events/index.ts';
import { isSideRequest } from '../../../shared/events/side-request.ts';
import type { Item } from '../../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import { isContinued } from '../../conversation/view.ts';
import { print, printJson, printNote, printRecorded, STDERR, STDOUT } from '../../terminal/output.ts';
import { commentary } from './commentary.ts';
import { streamJson } from './stream-json.ts';

export const FORMATS = ['text', 'json', 'stream-json'] as const;
export type Format = (typeof FORMATS)[number];

export type OutputFlags = {
  outputFormat: Format;
  includePartialMessages?: true;
  verbose?: true;
  jsonSchema?: string;
  detach?: true;
};

/** Shows one turn. */
export type Printer = { item(item: Item): void; end(end: TurnEnd): void };

const printResult = ({ result }: TurnEnd): void => printJson(result);

const PRINTERS: Record<Format, (flags: OutputFlags) => Partial<Printer>> = {
  text({ jsonSchema, detach }) {
    if (jsonSchema && !detach) return { end: printStructured };
    return isatty(STDOUT) ? terminalText() : { end: (end) => print(closingText(end)) };
  },
  json: () => ({ end: printResult }),
  'stream-json': (flags) => streamJson(flags.includePartialMessages ?? false),
};

/** The chosen format on stdout, with the commentary on stderr. A turn's end also sets the exit code. */
export function printerFor(flags: OutputFlags, stdout = PRINTERS[flags.outputFormat](flags)): Printer {
  const stderr = commentary(flags.verbose ?? isatty(STDERR));
  return {
    item(item) {
      stdout.item?.(item);
      stderr.item(item);
    },
    end(end) {
      process.exitCode = end.exit;
      stdout.end?.(end);
      stderr.end(end);
    },
  };
}

/** The part of a request that depends on how its turn is shown. */
export const itemsFor = ({ outputFormat }: OutputFlags): { subagents?: true } =>
  outputFormat === 'stream-json' ? { subagents: true } : {};

/** For an end that came before any turn did. */
export function reportEnd(outputFormat: Format, end: TurnEnd): void {
  printerFor({ outputFormat }).end(end);
}

/** What is left to say at a turn's end: its reply, unless that is `shown` already, and then its question. */
function closingText({ exit, reply, result: { question } }: TurnEnd, shown?: string): string {
  const asked = exit === 3 && question ? question : null;
  const said = reply !== shown && (reply !== '' || exit === 0);
  const diff = asked?.kind === 'permission' ? asked.diff?.trimEnd() : undefined;
  const paragraphs = [...(said ? [reply] : []), ...(diff ? [diff] : []), ...(asked ? [asked.text] : [])];
  return paragraphs.length > 0 ? `${paragraphs.join('\n\n')}\n` : '';
}

/** The value, or else a question. The model's prose is for no program to parse. */
function printStructured(end: TurnEnd): void {
  if (end.result.structured_output) printJson(end.result.structured_output);
  else printRecorded(closingText(end, end.reply));
}

/** These may come while a reply streams, and put nothing on stderr. */
const isSilent = (event: Fact): boolean =>
  isSideRequest(event) || ['agent.prompted', 'agent.progressed', 'hook.ended'].includes(event.type);

function terminalText(): Printer {
  const reply = { request: 0, text: '' };
  let midLine = false;
  let brokenOff = false;
  /** The text that was cut off, which the next reply continues. */
  let begun = '';

  function endLine(): void {
    if (midLine) print('\n');
    midLine = false;
  }

  function stream(request: number, piece: string): void {
    let text = piece;
    if (request !== reply.request && (!begun || brokenOff)) {
      endLine();
      if (brokenOff) printNote('[That attempt broke off. The reply starts again.]');
      [reply.text, text] = ['', begun + piece];
      brokenOff = false;
    }
    reply.request = request;
    reply.text += text;
    midLine = !text.endsWith('\n');
    print(escapeControls(text));
  }

  return {
    item(item) {
      if (item.kind === 'delta') return stream(item.request, item.text);
      if (item.kind === 'thinking' || (item.kind === 'event' && isSilent(item.event))) return;
      if (item.kind === 'event' && item.event.type === 'model.responded' && item.event.data.purpose === 'reply') {
        begun = isContinued(item.event.data) ? begun + item.event.data.text : '';
        if (begun) return;
      }
      // Anything else may put a line on stderr, which is the same screen.
      endLine();
      if (item.kind === 'event' && item.event.type === 'model.failed' && item.event.data.text !== '') brokenOff = true;
    },
    end(end) {
      endLine();
      print(escapeControls(closingText(end, reply.text)));
    },
  };
}
