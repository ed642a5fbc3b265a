import type { Model } from '../../../shared/events/values.ts';
import { RequestWriter } from '../../models/request-writer.ts';

/** What is cached of one session's requests: their encodings, and the body that is recorded and not yet sent. */
export class Writers {
  /** Of the session's own conversation, as against a forked skill's. */
  readonly main = new RequestWriter();
  unsent: { model: Model; body: Buffer } | null = null;
  #forked = { run: '', writer: new RequestWriter() };

  of(run: string | null): RequestWriter {
    if (run === null) return this.main;
    if (this.#forked.run !== run) this.#forked = { run, writer: new RequestWriter() };
    return this.#forked.writer;
  }
}
