// A session's conversation for the page: followed at its end, and read backwards on demand.
import { useEffect, useReducer, useState } from 'react';
import type { Event } from '../../../../shared/events/index.ts';
import type { Item } from '../../../../shared/protocol/methods.ts';
import { type Block, ConversationView } from '../../../conversation/view.ts';
import { FollowedSession, type Source } from '../../../followed-session.ts';
import { useLink } from '../hooks.ts';
import { link } from '../link.ts';

const EARLIER_EVENTS = 1500;

/** `to` is where it leads: a subagent's session, or an output. */
export type Entry = { key: number; block: Block; to?: string | undefined; isOpen?: boolean };

/** The banner tells of outages. */
const SOURCE: Source = {
  observer() {
    const stop = new AbortController();
    return {
      request: (method, params, onItem) => link.request(method, params, { onItem, signal: onItem && stop.signal }),
      close: () => stop.abort(),
    };
  },
};

export class Transcript {
  readonly followed: FollowedSession;
  entries: Entry[] = [];
  /** The last event that has arrived. */
  seen = 0;
  /** The latest change was at the top. */
  grewUpwards = false;
  readonly #onChange: () => void;
  /** By a call's id, or an output's path. */
  readonly #addresses = new Map<string, string>();
  #unread: number | undefined;
  #reading: Promise<void> | undefined;
  #keys = 0;

  constructor(id: string, onChange: () => void, onRedaction: () => void) {
    this.#onChange = onChange;
    this.followed = new FollowedSession(SOURCE, id, (blocks, events) => {
      if (this.seen > 0 && events.some(({ type }) => type === 'content.redacted')) onRedaction();
      this.seen = events.at(-1)?.seq ?? this.seen;
      const added = this.#entriesOf(blocks, events);
      if (added.length > 0) [this.entries, this.grewUpwards] = [[...this.entries, ...added], false];
      onChange();
    });
  }

  get hasEarlier(): boolean {
    return (this.#unread ?? this.followed.skipped) > 0;
  }

  readEarlier(): Promise<void> {
    this.#reading ??= this.#read().finally(() => {
      this.#reading = undefined;
    });
    return this.#reading;
  }

  async #read(): Promise<void> {
    const until = this.#unread ?? this.followed.skipped;
    const after = Math.max(0, until - EARLIER_EVENTS);
    const view = new ConversationView();
    const [blocks, events]: [Block[], Event[]] = [[], []];
    const onItem = (item: Item): void => {
      blocks.push(...view.take(item));
      if (item.kind === 'event') events.push(item.event);
    };
    await link.request('log', { session: this.followed.id, after, until }, { onItem });
    this.entries = [...this.#entriesOf([...blocks, ...view.unbegun()], events), ...this.entries];
    [this.#unread, this.grewUpwards] = [after, true];
    this.#onChange();
  }

  #entriesOf(blocks: Block[], events: Event[]): Entry[] {
    for (const { type, data } of events) {
      if (type === 'agent.reported') this.#addresses.set(data.call, `/sessions/${data.agent}`);
      if (type === 'outputs.recorded')
        for (const { path } of data.outputs) this.#addresses.set(path, `/runs/${data.run}`);
    }
    // A call is shown below the conversation while it runs, and only its result stays.
    return blocks.flatMap((block) => {
      const name = block.kind === 'output' ? block.path : block.kind === 'result' && block.id;
      return block.kind === 'call' ? [] : { key: this.#keys++, block, to: this.#addresses.get(name || '') };
    });
  }
}

/** Draws again at most once a frame, however fast the text comes. */
export function useTranscript(id: string): Transcript | undefined {
  const { connections } = useLink();
  const [state, setState] = useState<{ transcript: Transcript }>();
  const [redactions, countRedaction] = useReducer((count: number) => count + 1, 0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: after a new connection or a redaction, it follows anew
  useEffect(() => {
    let frame = 0;
    const transcript: Transcript = new Transcript(
      id,
      () => {
        frame ||= requestAnimationFrame(() => {
          frame = 0;
          setState({ transcript });
        });
      },
      countRedaction,
    );
    return () => {
      transcript.followed.close();
      cancelAnimationFrame(frame);
    };
  }, [id, connections, redactions]);
  return state?.transcript;
}
