import type { Data } from '../../../shared/events/index.ts';
import type { Draft } from '../draft.ts';
import type { Session } from '../session.ts';
import { currentConversation } from './state.ts';

/** The instruction files that have joined the current conversation and are still in it, each with its size. */
export function givenInstructions(state: Session): Map<string, number> {
  const { messages, deferred } = currentConversation(state.contexts);
  const given = new Map<string, number>();
  for (const message of messages.concat(deferred)) {
    if (message.source === undefined || message.role !== 'user') continue;
    const [part] = message.parts;
    given.set(message.source, part?.type === 'text' ? Buffer.byteLength(part.text) : 0);
  }
  return given;
}

/** Calls that ran together may each have found the same file. */
export function giveInstructions(draft: Draft, { instructions, notices = [] }: Data<'tool.finished'>): void {
  for (const notice of notices) draft.notify(notice);
  if (!instructions) return;
  const given = givenInstructions(draft.state);
  for (const { source, text } of instructions.filter(({ source }) => !given.has(source))) {
    draft.emit('message.added', { kind: 'instructions', parts: [{ type: 'text', text }], run: null, source });
  }
}
