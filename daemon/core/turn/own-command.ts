// `!command`: the user's own, so that no rule is asked and no model either.
import type { Data } from '../../../shared/events/index.ts';
import { findCall } from '../calls/state.ts';
import { currentConversation } from '../context/state.ts';
import type { Draft } from '../draft.ts';
import { type Session, turnOf } from '../session.ts';
import type { Act } from '../step.ts';

const TIMEOUT_MS = 60 * 60_000;

export function ownCommandStep(state: Session): Act | null {
  const { id, prompt, calls } = turnOf(state);
  const call = `typed-${id}`;
  if (findCall(calls, call).status !== 'proposed') return null;
  const context = Math.max(currentConversation(state.contexts).id, 1);
  const input = { command: prompt.text, timeout: TIMEOUT_MS };
  return (draft) =>
    draft.emit('tool.started', {
      call,
      name: 'Bash',
      input,
      context,
      inline: null,
      permit: 'the user typed it',
      typed: true,
      ...(state.workspace.setup?.sandbox && { sandboxed: false }),
    });
}

export function tellOfOwnCommand(draft: Draft, { parts }: Data<'tool.finished'>): void {
  const prompt = draft.state.turns.turn?.prompt;
  if (!prompt?.options.shell) return;
  const text = `The user ran this command themselves, and its output follows:\n${prompt.text}`;
  draft.emit('message.added', { kind: 'shell', parts: [{ type: 'text', text }, ...parts], run: null });
}
