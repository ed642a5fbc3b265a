import type { Event } from '../../../shared/events/index.ts';
import { narrator } from '../report/entries.ts';
import { joined } from '../report/wording.ts';

const INDENT = '    ';

/** The conversation as plain text. Someone's words are indented, so that they cannot pass for an event. */
export function transcriber(scrubbed: ReadonlySet<number>): (event: Event) => string {
  const narrate = narrator();
  return (event) => {
    const entry = narrate(event);
    if (!entry || event.type === 'setup.changed') return '';
    const { detail, text } = event.type === 'skill.expanded' ? { detail: '', text: event.data.text } : entry;
    const head = joined(entry.title, detail, scrubbed.has(event.seq) && 'redacted');
    const lines = [...head.split('\n'), ...(text ? text.trimEnd().split(/\r?\n/) : [])];
    return `${entry.kind === 'prompt' ? '\n' : ''}#${event.seq} ${lines.join(`\n${INDENT}`)}\n`;
  };
}
