import { describer } from '../../../shared/descriptions.ts';
import type { Event } from '../../../shared/events/index.ts';
import { joined } from '../../../shared/wording.ts';

const INDENT = '    ';

/** The conversation as plain text. Someone's words are indented, so that they cannot pass for an event. */
export function transcriber(scrubbed: ReadonlySet<number>): (event: Event) => string {
  const describe = describer();
  return (event) => {
    const { type, data, seq } = event;
    const description = describe(event);
    if (description.kind === 'bookkeeping' || type === 'setup.changed') return '';
    const { detail, text } = type === 'skill.expanded' ? { detail: data.skill, text: data.text } : description;
    const head = joined(description.title, detail, scrubbed.has(seq) && 'redacted');
    const lines = [...head.split('\n'), ...(text ? text.trimEnd().split(/\r?\n/) : [])];
    return `${description.kind === 'prompt' ? '\n' : ''}#${seq} ${lines.join(`\n${INDENT}`)}\n`;
  };
}
