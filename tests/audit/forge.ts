import { digestOf, hashOf, NO_PREVIOUS, StoredEvent } from '../../daemon/store/stored-event.ts';

export const linesOf = (exported: string): string[] => exported.trimEnd().split('\n');

/** Edits the events of an export, or of a subagent in it, and hashes that chain anew. Only a hash kept elsewhere tells. */
export function forge(exported: string, edit: (event: StoredEvent) => StoredEvent, subagent?: string): string {
  let head = NO_PREVIOUS;
  const lines = linesOf(exported).map((text) => {
    const line = JSON.parse(text);
    if (line.kind === 'end' && !subagent) return { ...line, head };
    if (subagent ? line.session !== subagent : line.kind !== 'event') return line;
    const edited = edit(StoredEvent.parse(line));
    const event = { ...edited, digest: digestOf(edited.salt, edited.payload) };
    head = hashOf(head, event);
    return { ...line, ...event, hash: head };
  });
  return lines.map((line) => `${JSON.stringify(line)}\n`).join('');
}

export const replacing =
  (type: string, from: string | RegExp, to: string) =>
  (event: StoredEvent): StoredEvent =>
    event.type === type ? { ...event, payload: event.payload.replace(from, to) } : event;
