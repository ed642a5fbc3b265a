import type { Attachment } from '../../../shared/events/turn.ts';
import type { Draft } from '../draft.ts';
import type { Prompt } from './state.ts';

export function sendAttachments(draft: Draft, attachments: readonly Attachment[]): void {
  for (const { parts } of attachments) draft.emit('message.added', { kind: 'attachment', parts, run: null });
}

export function sendPrompt(draft: Draft, prompt: Prompt): void {
  draft.say('prompt', prompt.text);
  sendAttachments(draft, prompt.attachments);
}
