import * as z from 'zod/mini';
import { Count, type JsonObject } from '../../../shared/events/values.ts';
import { parseJson } from '../../../shared/json.ts';
import { loose } from '../loose.ts';
import type { PartialCall, PartialReply } from '../partial-reply.ts';

export const CallFragment = z.object({
  index: loose(Count),
  id: loose(z.string()),
  function: loose(z.object({ name: loose(z.string()), arguments: z.optional(z.unknown()) })),
  extra_content: z.optional(z.unknown()),
});
type CallFragment = z.infer<typeof CallFragment>;

type OpenCall = { index: number | undefined; call: PartialCall; extra: JsonObject };

/** Joins fragments into calls. Servers repeat or leave out `index` and `id`, so neither can be the key. */
export class CallJoiner {
  readonly #reply: PartialReply;
  readonly #open: OpenCall[] = [];

  constructor(reply: PartialReply) {
    this.#reply = reply;
  }

  /** What must go back with each call, in order. */
  get extras(): JsonObject[] {
    return this.#open.map(({ extra }) => extra);
  }

  add(fragment: CallFragment): void {
    const { call, extra } = this.#continued(fragment) ?? this.#begin(fragment.index);
    call.id ||= fragment.id ?? '';
    call.name ||= fragment.function?.name ?? '';
    call.json += argumentsOf(fragment);
    if (fragment.extra_content) extra.extra_content = fragment.extra_content;
  }

  #begin(index: number | undefined): OpenCall {
    const open = { index, call: { id: '', name: '', json: '' }, extra: {} };
    this.#open.push(open);
    this.#reply.addCall(open.call);
    return open;
  }

  #continued(fragment: CallFragment): OpenCall | undefined {
    const candidates = this.#open.filter(({ index }) => fragment.index === undefined || index === fragment.index);
    const open = candidates.findLast(({ call }) => call.id === fragment.id) ?? candidates.at(-1);
    return open && !startsAnother(fragment, open.call) ? open : undefined;
  }
}

/** Some servers repeat the name on every fragment, so the same name is a new call only after whole arguments. */
function startsAnother(fragment: CallFragment, call: PartialCall): boolean {
  const name = fragment.function?.name;
  if (fragment.id && call.id && fragment.id !== call.id) return true;
  if (!name || !call.name) return false;
  if (name !== call.name) return true;
  const isRepeat = Boolean(fragment.id) && argumentsOf(fragment).trim() === '';
  return !isRepeat && parseJson(call.json) !== undefined;
}

/** A few servers send the arguments as an object rather than as its JSON. */
function argumentsOf(fragment: CallFragment): string {
  const given = fragment.function?.arguments ?? '';
  return typeof given === 'string' ? given : JSON.stringify(given);
}
