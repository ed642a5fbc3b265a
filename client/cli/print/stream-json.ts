import type { Data, LoggedEvent } from '../../../shared/events/index.ts';
import { isSideRequest } from '../../../shared/events/side-request.ts';
import type { Item } from '../../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import { textOf } from '../../../shared/wording.ts';
import { printJson } from '../../terminal/output.ts';

/** Passed on whole. A `model.failed` tells a reader of partial messages to drop the text so far. */
const SYSTEM_EVENT =
  /^(run|skill|phase|params|question|state|outputs|mode|job|step|approval|lock|hooks?|agent|todos)\.|^(model\.failed|context\.(compacted|pruned))$/;

const STOP_REASONS = { end: 'end_turn', cut_off: 'max_tokens', refusal: 'refusal' };

/** The session's own, or that of the subagent which the call `parent` began. */
type Conversation = { id: string; model: string; parent: string | null };

function assistantMessage(reply: Data<'model.responded'>, from: Conversation): object {
  const { request, text, calls, stop, usage } = reply;
  const uses = calls.map(({ id, name, input }) => ({ type: 'tool_use', id, name, input }));
  return {
    id: from.parent === null ? `msg_${request}` : `msg_${from.id}_${request}`,
    type: 'message',
    role: 'assistant',
    model: from.model,
    content: [...(text === '' ? [] : [{ type: 'text', text }]), ...uses],
    stop_reason: stop === 'end' && calls.length > 0 ? 'tool_use' : STOP_REASONS[stop],
    usage,
  };
}

function resultMessage(call: string, content: string, isError: boolean): object {
  return { role: 'user', content: [{ type: 'tool_result', tool_use_id: call, content, is_error: isError }] };
}

/** A version 5 UUID in the session's namespace, so that a line has the same one whenever it is printed. */
function uuidOf(session: string, name: string): string {
  // Loading it takes milliseconds, which the other formats are spared.
  const { createHash } = process.getBuiltinModule('node:crypto');
  const hex = createHash('sha1').update(session.replaceAll('-', ''), 'hex').update(name).digest('hex');
  const variant = (8 + (Number.parseInt(hex.charAt(16), 16) % 4)).toString(16);
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, `$1-$2-5$3-${variant}$4-$5`);
}

/** Prints a turn's lines, of which the last is its result. `more` gives further fields for the first. */
export function streamJson(
  partial: boolean,
  more?: (tools: string[]) => object,
): { item(item: Item): void; end(end: TurnEnd): void } {
  let root: Conversation = { id: '', model: '', parent: null };
  let prompt = 0;
  /** A skill's inline commands answer no `tool_use`, so they are no messages. */
  const inline = new Set<string>();
  let reported = { progress: '', times: 0 };
  const emit = (name: string, line: object, { id } = root): void =>
    printJson({ ...line, session_id: root.id, uuid: uuidOf(id, name) });

  function emitMessage({ seq, type, data }: LoggedEvent, from: Conversation): void {
    const say = (role: 'assistant' | 'user', message: object): void =>
      emit(`${seq} message`, { type: role, message, parent_tool_use_id: from.parent }, from);
    if (type === 'tool.started' && data.inline !== null) inline.add(`${from.id} ${data.call}`);
    if (type === 'model.responded' && data.purpose === 'reply') {
      if (data.thinking && from === root)
        emit(`${seq} thinking`, { type: 'system', subtype: 'thinking', text: data.thinking });
      say('assistant', assistantMessage(data, from));
    }
    if (type === 'tool.finished' && !inline.has(`${from.id} ${data.call}`))
      say('user', resultMessage(data.call, textOf(data.parts), data.error));
    if (type === 'tool.refused' && data.inline === null) say('user', resultMessage(data.call, data.reason, true));
  }

  return {
    item(item) {
      if (item.kind === 'accepted') {
        root = { id: item.session_id, model: item.model, parent: null };
        prompt = item.seq;
        emit(`${prompt} init`, {
          type: 'system',
          subtype: 'init',
          cwd: item.cwd,
          model: item.model,
          tools: item.tools,
          ...more?.(item.tools),
        });
      }
      if (item.kind === 'event' && !isSideRequest(item.event)) {
        const { event } = item;
        if (SYSTEM_EVENT.test(event.type)) emit(`${event.seq} event`, { type: 'system', subtype: 'event', event });
        emitMessage(event, root);
      }
      if (item.kind === 'subagent')
        emitMessage(item.event, { id: item.session_id, model: item.model, parent: item.call });
      if (item.kind === 'live' && item.progress && JSON.stringify([item.call, item.progress]) !== reported.progress) {
        reported = { progress: JSON.stringify([item.call, item.progress]), times: reported.times + 1 };
        const line = { type: 'system', subtype: 'progress', tool_use_id: item.call, ...item.progress };
        emit(`${prompt} ${reported.times} ${reported.progress}`, line);
      }
      if (item.kind === 'delta' && partial) {
        const event = { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: item.text } };
        const name = `${item.request} text ${item.offset} ${item.text.length}`;
        emit(name, { type: 'stream_event', event, parent_tool_use_id: null });
      }
    },
    end({ result }) {
      printJson({ ...result, uuid: prompt ? uuidOf(root.id, `${prompt} result`) : crypto.randomUUID() });
    },
  };
}
