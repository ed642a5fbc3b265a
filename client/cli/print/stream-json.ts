import type { Data, LoggedEvent } from '../../../shared/events/index.ts';
import type { Item } from '../../../shared/protocol/methods.ts';
import { textOf } from '../../../shared/wording.ts';
import { printJson } from '../../terminal/output.ts';

/** Passed on whole. A `model.failed` tells a reader of partial messages to drop the text so far. */
const SYSTEM_EVENT =
  /^(run|skill|phase|params|question|state|outputs|mode|job|step|approval|lock)\.|^(model\.failed|context\.(compacted|pruned))$/;

const STOP_REASONS = { end: 'end_turn', cut_off: 'max_tokens', refusal: 'refusal' };

function assistantMessage({ request, text, calls, stop, usage }: Data<'model.responded'>, model: string): object {
  const uses = calls.map(({ id, name, input }) => ({ type: 'tool_use', id, name, input }));
  return {
    id: `msg_${request}`,
    type: 'message',
    role: 'assistant',
    model,
    content: [...(text === '' ? [] : [{ type: 'text', text }]), ...uses],
    stop_reason: stop === 'end' && calls.length > 0 ? 'tool_use' : STOP_REASONS[stop],
    usage,
  };
}

function resultMessage(call: string, content: string, isError: boolean): object {
  return { role: 'user', content: [{ type: 'tool_result', tool_use_id: call, content, is_error: isError }] };
}

/** Prints the lines that come before a turn's result. */
export function streamJson(partial: boolean): (item: Item) => void {
  let session = { id: '', model: '' };
  /** A skill's inline commands answer no `tool_use`, so they are no messages. */
  const inline = new Set<string>();
  let reported = '';
  const emit = (line: object): void => printJson({ ...line, session_id: session.id });

  function emitEvent(event: LoggedEvent): void {
    const { type, data } = event;
    if (SYSTEM_EVENT.test(type)) emit({ type: 'system', subtype: 'event', event });
    if (type === 'tool.started' && data.inline !== null) inline.add(data.call);
    if (type === 'model.responded' && data.purpose === 'reply') {
      if (data.thinking) emit({ type: 'system', subtype: 'thinking', text: data.thinking });
      emit({ type: 'assistant', message: assistantMessage(data, session.model) });
    }
    if (type === 'tool.finished' && !inline.has(data.call)) {
      emit({ type: 'user', message: resultMessage(data.call, textOf(data.parts), data.error) });
    }
    if (type === 'tool.refused' && data.inline === null) {
      emit({ type: 'user', message: resultMessage(data.call, data.reason, true) });
    }
  }

  return (item) => {
    if (item.kind === 'accepted') {
      session = { id: item.session_id, model: item.model };
      emit({ type: 'system', subtype: 'init', cwd: item.cwd, model: item.model, tools: item.tools });
    }
    if (item.kind === 'event') emitEvent(item.event);
    if (item.kind === 'live' && item.progress && JSON.stringify([item.call, item.progress]) !== reported) {
      reported = JSON.stringify([item.call, item.progress]);
      emit({ type: 'system', subtype: 'progress', tool_use_id: item.call, ...item.progress });
    }
    if (item.kind === 'delta' && partial) {
      const delta = { type: 'text_delta', text: item.text };
      emit({ type: 'stream_event', event: { type: 'content_block_delta', index: 0, delta } });
    }
  };
}
