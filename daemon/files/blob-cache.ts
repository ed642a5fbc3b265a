import { createReadStream } from 'node:fs';
import { chmod, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { failure } from '../../shared/errors.ts';
import type { Blobs } from '../store/event-store.ts';
import { hashFile, sha256 } from './hash.ts';
import { temporaryPath } from './home-folders.ts';

const PIECE_BYTES = 256 * 1024;
const READ_ONLY = 0o400;

function* piecesOf(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield bytes.subarray(at, at + PIECE_BYTES);
}

const damagedBlob = (blob: string): Error => failure(`The log's blob ${blob} is damaged. Run "annal verify".`);

/** The store's blobs as one session uses them, and the read-only copies of them that tools can open by path. */
export class BlobCache {
  readonly #blobs: Blobs;
  readonly #home: string;
  readonly #session: string;

  /** `home` is a real path, since reading a spilled file is permitted by its recorded one. */
  constructor(blobs: Blobs, home: string, session: string) {
    this.#blobs = blobs;
    this.#home = home;
    this.#session = session;
  }

  get folder(): string {
    return join(this.#home, 'blobs');
  }

  pathOf(blob: string): string {
    return join(this.folder, blob);
  }

  /** Stores `bytes` and returns their hash. No file is made until `restore` asks for one. */
  async keep(bytes: Buffer): Promise<string> {
    const blob = sha256(bytes);
    await this.keepPieces(blob, () => piecesOf(bytes));
    return blob;
  }

  /** `pieces` are asked for only if the store lacks them. */
  async keepPieces(blob: string, pieces: () => AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void> {
    if ((await this.claim([blob])).size === 0) await this.#blobs.putBlob(blob, pieces());
  }

  /** Keeps these from being dropped, and returns those that the store has. */
  claim(blobs: readonly string[]): Promise<Set<string>> {
    return this.#blobs.claimBlobs(this.#session, blobs);
  }

  /** A new path to write to, for `keepDraft`. */
  temporaryPath(): string {
    return temporaryPath(this.#home);
  }

  /** Stores a finished draft whose hash is `blob`, and makes it the cached copy. */
  async keepDraft(draft: string, blob: string): Promise<void> {
    await this.keepPieces(blob, () => createReadStream(draft, { highWaterMark: PIECE_BYTES }));
    await this.#publish(draft, blob);
  }

  async read(blob: string): Promise<Buffer> {
    await this.#require(blob);
    const bytes = await buffer(this.#blobs.readBlob(blob));
    if (sha256(bytes) !== blob) throw damagedBlob(blob);
    return bytes;
  }

  /** The path of the blob's cached copy, which is written first if it is missing or has been changed. */
  async restore(blob: string): Promise<string> {
    if ((await hashFile(this.pathOf(blob)).catch(() => null)) === blob) return this.pathOf(blob);
    await this.#require(blob);
    const draft = this.temporaryPath();
    try {
      await writeFile(draft, this.#blobs.readBlob(blob), { mode: 0o600 });
      if ((await hashFile(draft)) !== blob) throw damagedBlob(blob);
      await this.#publish(draft, blob);
    } finally {
      await rm(draft, { force: true });
    }
    return this.pathOf(blob);
  }

  async #require(blob: string): Promise<void> {
    if (!(await this.#blobs.hasBlob(blob)))
      throw failure(`The log holds no blob ${blob}. It may have been redacted or deleted.`);
  }

  async #publish(draft: string, blob: string): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await chmod(draft, READ_ONLY);
    await rename(draft, this.pathOf(blob));
  }
}
