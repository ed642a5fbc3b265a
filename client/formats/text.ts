import { escapeControls } from '../../shared/escape.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';
import { note, print } from '../io/output.ts';
import type { Printer } from './index.ts';

/** What is left to say at a turn's end: its reply, unless that is `shown` already, and then its question. */
function closingText({ exit, reply, result: { question } }: TurnEnd, shown?: string): string {
  const asked = exit === 3 && question ? question : null;
  const said = reply !== shown && (reply !== '' || exit === 0);
  const diff = asked?.kind === 'permission' ? asked.diff?.trimEnd() : undefined;
  const paragraphs = [...(said ? [reply] : []), ...(diff ? [diff] : []), ...(asked ? [asked.text] : [])];
  return paragraphs.length > 0 ? `${paragraphs.join('\n\n')}\n` : '';
}

export const pipedText: Printer = { end: (end) => print(closingText(end)) };

export function terminalText(): Printer {
  let reply = { request: 0, text: '' };
  let midLine = false;
  let brokenOff = false;

  function endLine(): void {
    if (midLine) print('\n');
    midLine = false;
  }

  function stream(request: number, text: string): void {
    if (request !== reply.request) {
      endLine();
      if (brokenOff) note('[That attempt broke off. The reply starts again.]');
      reply = { request, text: '' };
      brokenOff = false;
    }
    reply.text += text;
    midLine = !text.endsWith('\n');
    print(escapeControls(text));
  }

  return {
    item(item) {
      if (item.kind === 'delta') return stream(item.request, item.text);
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
