import { createHash } from 'node:crypto';
import { access, constants, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import type * as z from 'zod/mini';
import { AnnalError, codeOf, messageOf, refusal } from '../../../shared/errors.ts';
import { parseJson } from '../../../shared/json.ts';
import type { Caller } from '../../caller.ts';
import type { StoredEvent } from '../../store/stored-event.ts';
import { Progress } from '../sending.ts';
import { BLOB_BYTES, FORMAT_VERSION, Header, LINE_LENGTH, Line, Signature } from './format.ts';
import { type NumberedLine, readLines } from './lines.ts';

/** A fault in a file's form, past which it cannot be read. */
export class LineFault extends AnnalError {
  readonly detail: string;

  constructor(file: string, line: number, cause: string) {
    super('failed', `${file}: line ${line}: ${cause}.`);
    this.detail = `line ${line}: ${cause}`;
  }
}

const megabytes = (bytes: number): string => `${bytes / 1024 / 1024} MB`;

/** One reading of an export, whose parts are asked for in their order: header, events, subagents, blobs, close. */
export class ExportPass {
  readonly #file: string;
  readonly #lines: AsyncIterator<NumberedLine, undefined>;
  readonly #eventsHash = createHash('sha256');
  #number = 0;
  #text = '';
  #ahead: Line | null = null;
  #session = '';
  #count = 0;
  #subagentEvents = 0;
  #head = '';

  constructor(file: string, lines: AsyncIterator<NumberedLine, undefined>) {
    this.#file = file;
    this.#lines = lines;
  }

  /** The number of the line that was read last. */
  get line(): number {
    return this.#number;
  }

  fingerprint(): string {
    return this.#eventsHash.digest('hex');
  }

  async header(): Promise<Header> {
    const value = parseJson(await this.#nextText('the file is empty'));
    const signature = Signature.safeParse(value).data;
    if (!signature) throw this.fault('this is not an Annal export. Only the jsonl format can be read back');
    if (signature.version > FORMAT_VERSION) {
      throw this.fault(`it has format version ${signature.version}, from a newer Annal. Upgrade to read it`);
    }
    const header = this.#parse(Header, value);
    this.#session = header.session;
    return header;
  }

  /** Those of the file's own session, or else of a subagent. */
  async *events(session: string): AsyncGenerator<{ line: number; event: StoredEvent }> {
    const isOwn = session === this.#session;
    let line = await this.#next();
    for (; line.kind === 'event' || line.kind === 'subagent'; line = await this.#next()) {
      if (line.kind === 'event' ? !isOwn : isOwn || line.session !== session) break;
      this.#eventsHash.update(this.#text);
      if (isOwn) [this.#count, this.#head] = [this.#count + 1, line.hash];
      else this.#subagentEvents++;
      yield { line: this.#number, event: line };
    }
    this.#ahead = line;
  }

  /** The subagent whose events come next, if any do. */
  async nextSubagent(): Promise<string | null> {
    this.#ahead = await this.#next();
    if (this.#ahead.kind === 'event') throw this.fault("an event of the session follows a subagent's");
    return this.#ahead.kind === 'subagent' ? this.#ahead.session : null;
  }

  async *blob(sha256: string): AsyncGenerator<Buffer> {
    for (let size = 0, last = false; !last; ) {
      const line = await this.#next();
      if (line.kind !== 'blob' || line.sha256 !== sha256) throw this.fault(`a piece of blob ${sha256} is missing`);
      const piece = Buffer.from(line.base64, 'base64');
      if (piece.toString('base64') !== line.base64) throw this.fault('"base64" is not valid');
      size += piece.length;
      if (size > BLOB_BYTES) throw this.fault(`the blob is larger than the limit of ${megabytes(BLOB_BYTES)}`);
      last = line.last;
      yield piece;
    }
  }

  async close(): Promise<void> {
    const line = await this.#next();
    if (line.kind === 'blob') throw this.fault(`no event names blob ${line.sha256}, or its pieces are out of order`);
    if (line.kind !== 'end') throw this.fault('an event follows the blobs');
    if (line.count !== this.#count) {
      throw this.fault(`the closing line counts ${line.count} events, but the file has ${this.#count}`);
    }
    const { subagent_events: counted = 0 } = line;
    if (counted !== this.#subagentEvents)
      throw this.fault(
        `the closing line counts ${counted} events of subagents, but the file has ${this.#subagentEvents}`,
      );
    if (line.head !== this.#head) throw this.fault("the closing line's head is not the hash of the last event");
    const { value: extra } = await this.#lines.next();
    if (extra) throw new LineFault(this.#file, extra.number, 'there is more after the closing line');
  }

  async #next(): Promise<Line> {
    const ahead = this.#ahead;
    this.#ahead = null;
    if (ahead) return ahead;
    const value = parseJson(await this.#nextText('the closing line is missing: the file was cut short'));
    if (value === undefined) throw this.fault('it is not JSON: the file was cut short or edited');
    return this.#parse(Line, value);
  }

  async #nextText(causeAtEnd: string): Promise<string> {
    const { value } = await this.#lines.next();
    this.#number = value?.number ?? this.#number + 1;
    if (!value) throw this.fault(causeAtEnd);
    if (value.text === null) throw this.fault(`it is longer than the limit of ${megabytes(LINE_LENGTH)}`);
    this.#text = value.text;
    return value.text;
  }

  #parse<T>(schema: z.ZodMiniType<T>, value: unknown): T {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    const field = parsed.error.issues[0]?.path[0];
    throw this.fault(field ? `"${String(field)}" is missing or not valid` : 'it is no line of an export');
  }

  fault(cause: string): LineFault {
    return new LineFault(this.#file, this.#number, cause);
  }
}

export type ExportFile = {
  session: string;
  /** Reads the file from its start, with `use` taking over after the header. */
  read<T>(use: (pass: ExportPass) => Promise<T>): Promise<T>;
};

async function sizeOf(name: string, path: string): Promise<number> {
  const stats = await access(path, constants.R_OK)
    .then(() => stat(path))
    .catch((error: unknown) => {
      throw refusal(`Cannot read ${name}: ${codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error)}.`);
    });
  if (!stats.isFile()) throw refusal(`${name} is not a regular file. Save the export to a file, and name that.`);
  return stats.size;
}

/** `passes` is how often the caller expects to read it, which scales the progress that is shown. */
export async function openExport(name: string, caller: Caller, passes: number): Promise<ExportFile> {
  const path = resolve(caller.cwd, name);
  const progress = new Progress(caller, passes * (await sizeOf(name, path)));
  async function read<T>(use: (pass: ExportPass, session: string) => Promise<T>): Promise<T> {
    const lines = readLines(path, progress);
    try {
      const pass = new ExportPass(name, lines);
      return await use(pass, (await pass.header()).session);
    } finally {
      await lines.return(undefined);
    }
  }
  return { session: await read(async (_pass, session) => session), read };
}
