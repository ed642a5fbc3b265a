import type { Data, Event } from '../../../shared/events/index.ts';
import type { Params } from '../../../shared/events/run.ts';
import type { TurnReport } from '../../../shared/events/turn.ts';
import { describePhase, paramRows, textOf } from '../../../shared/wording.ts';
import { type Block, note } from './block.ts';
import type { Present } from './present.ts';

const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Tells a session's events as blocks, leaving out what it has told already. */
export class Narrator {
  readonly #present: Present;
  /** The open runs whose phases are news, with their values. A plain skill's end is none. */
  readonly #flows = new Map<string, Params>();
  /** The turn's outputs. Stacked skills share a folder, so each of them reports the same files. */
  readonly #outputs = new Set<string>();
  #lastReply = '';
  #askedDiff: string | undefined;

  constructor(present: Present) {
    this.#present = present;
  }

  /** To be called before the event is applied to the present. */
  tell(event: Event): Block[] {
    switch (event.type) {
      case 'turn.started':
        this.#lastReply = '';
        this.#outputs.clear();
        return this.#prompt(event.data.prompt);
      case 'turn.resumed':
        return this.#prompt(event.data.prompt);
      case 'prompt.dropped':
        return [...this.#prompt(event.data.prompt), note('warning', `Not run: ${event.data.reason}`)];
      case 'turn.ended':
        return this.#ending(event.data);
      case 'model.responded':
        return event.data.purpose === 'reply' ? this.#reply(event.data.text) : [];
      case 'model.failed':
        return this.#failure(event.data);
      case 'tool.finished':
        return this.#result(event.data);
      case 'tool.refused':
        return [{ kind: 'call', call: event.data, outcome: 'refused', output: event.data.reason }];
      case 'question.asked':
        this.#askedDiff = event.data.kind === 'permission' ? event.data.diff : undefined;
        return [{ kind: 'question', question: event.data }];
      case 'question.answered':
        return event.data.granted.map((rule) => note('quiet', `Allowed for this session: ${rule}`));
      case 'notice.given':
        return [note('warning', event.data.text)];
      case 'context.compacted':
        return [note('quiet', 'Earlier messages were summarised for the model. The log keeps them all.')];
      case 'session.forked':
        return [note('quiet', `Forked from ${event.data.parent} at #${event.data.at}.`)];
      default:
        return this.#ofRun(event);
    }
  }

  #ofRun(event: Event): Block[] {
    switch (event.type) {
      case 'params.resolved':
        this.#flows.set(event.data.run, event.data.params);
        return [];
      case 'run.confirmed': {
        // A question has listed the values already.
        const rows = event.data.how === 'answer' ? [] : paramRows(this.#flows.get(event.data.run) ?? {}, []);
        return rows.length > 0 ? [{ kind: 'table', rows }] : [];
      }
      case 'phase.changed':
        return this.#phase(event);
      case 'skill.expanded':
        return this.#flows.has(event.data.run) ? [] : [note('phase', `${event.data.skill}: loaded`)];
      case 'outputs.recorded': {
        const paths = event.data.outputs.map(({ path }) => path).filter((path) => !this.#outputs.has(path));
        for (const path of paths) this.#outputs.add(path);
        return paths.map((path) => ({ kind: 'output', path }));
      }
      case 'run.ended':
        this.#flows.delete(event.data.run);
        return [];
      default:
        return [];
    }
  }

  #phase(event: Event<'phase.changed'>): Block[] {
    if (event.actor === 'model') return [note('phase', describePhase(event))];
    const isNews = this.#flows.has(event.data.run) || event.data.from !== 'executing';
    return isNews ? [note('phase', describePhase(event))] : [];
  }

  #prompt(seq: number): Block[] {
    const prompt = this.#present.queue.get(seq);
    if (!prompt) return [];
    const attached = prompt.attachments.map(({ file }) => file?.path ?? 'piped data');
    return [{ kind: 'prompt', text: prompt.text, attached }];
  }

  #reply(text: string): Block[] {
    if (text.trim() === '') return [];
    this.#lastReply = text;
    return [{ kind: 'reply', text }];
  }

  #failure({ cause, message, text }: Data<'model.failed'>): Block[] {
    const partial = this.#present.summarising ? [] : this.#reply(text);
    // The turn's end reports the other causes.
    return cause === 'transient' ? [...partial, note('warning', `The request failed: ${message}`)] : partial;
  }

  #result({ call: id, name, parts, error, diff }: Data<'tool.finished'>): Block[] {
    if (name === 'AskUserQuestion' && !error) return [];
    const call = this.#present.calls.get(id) ?? { name, input: {} };
    const output = textOf(parts);
    const unseen = diff === this.#askedDiff ? undefined : diff;
    this.#askedDiff = undefined;
    return [{ kind: 'call', call, outcome: error ? 'failed' : 'done', output, diff: unseen }];
  }

  #ending({ outcome, reply, error }: TurnReport): Block[] {
    const ownWords = reply === this.#lastReply ? [] : this.#reply(reply);
    return error ? [...ownWords, note(outcome === 'cancelled' ? 'warning' : 'error', sentence(error))] : ownWords;
  }
}
