import { randomUUID } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { chmod, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, messageOf } from '../../../shared/errors.ts';
import { type Encoding, encodingOf, isUtf16 } from '../../../shared/text.ts';
import type { BlobCache } from '../../files/blob-cache.ts';
import { hashPieces } from '../../files/hash.ts';
import { asideFolder, outputsFolder, SESSION_FOLDERS } from '../../files/home-folders.ts';
import { isBinary } from '../../files/show-file.ts';
import type { EventStore } from '../../store/event-store.ts';
import type { Secret } from './secret.ts';

type Pieces = () => AsyncIterable<Buffer>;

/** An installer or a PDF may begin as text. */
async function holdsBinary(pieces: Pieces): Promise<boolean> {
  let encoding: Encoding | undefined;
  for await (const piece of pieces()) {
    encoding ??= encodingOf(piece, false);
    if (isBinary({ head: piece, encoding }) || (!isUtf16(encoding) && piece.includes(0))) return true;
  }
  return false;
}

/** Takes the text out of blobs and of sessions' folders, and keeps account of what it did. */
export class FileScrubber {
  /** The old hash of each scrubbed blob, with its new one. */
  readonly blobs = new Map<string, string>();
  /** The files whose contents or names were scrubbed. */
  readonly paths: string[] = [];
  /** Binary data that was overwritten, which a checksum in it may no longer fit. */
  readonly spoiled: string[] = [];
  /** Binary data, which may hold the text compressed or encoded. */
  readonly missed: string[] = [];
  /** What could not be read or rewritten. */
  readonly problems: string[] = [];
  readonly #secret: Secret;
  readonly #hashes = new Map<string, string>();
  readonly #folders: string[] = [];

  constructor(secret: Secret) {
    this.#secret = secret;
  }

  /** Only a file that was rewritten has a new hash, and not a copy of it in the project. */
  hashOf(path: string, recorded: string): string {
    const rewritten = this.#hashes.get(recorded);
    return rewritten && this.#folders.some((folder) => path.startsWith(`${folder}/`)) ? rewritten : recorded;
  }

  /** Stores a scrubbed copy of it, if it holds the text. */
  async scrubBlob(store: EventStore, cache: BlobCache, blob: string): Promise<void> {
    const { scrubbed, binary } = await this.#search(() => store.readBlob(blob));
    const hash = scrubbed ? await hashPieces(scrubbed()) : blob;
    if (binary) (scrubbed ? this.spoiled : this.missed).push(cache.pathOf(hash));
    if (!scrubbed) return;
    await cache.keepPieces(hash, scrubbed);
    this.blobs.set(blob, hash);
  }

  /** Scrubs the contents and names of a session's work files, set-aside files, variables and outputs. True if any held the text. */
  async scrubFolders(home: string, session: string): Promise<boolean> {
    const before = this.paths.length;
    for (const folderOf of [...SESSION_FOLDERS, outputsFolder]) {
      this.#folders.push(folderOf(home, session));
      await this.#scrubFolder(folderOf(home, session), folderOf === asideFolder || folderOf === outputsFolder);
    }
    return this.paths.length > before;
  }

  async #search(pieces: Pieces): Promise<{ scrubbed: Pieces | null; binary: boolean }> {
    const binary = await holdsBinary(pieces);
    const holdsIt = await this.#secret.isInPieces(pieces());
    return { binary, scrubbed: holdsIt ? () => this.#secret.scrubPieces(pieces(), binary) : null };
  }

  /** Symlinks are not followed: what they point to is not the session's. `ownNames`: Annal named the subfolders. */
  async #scrubFolder(folder: string, ownNames: boolean): Promise<void> {
    const note = (error: unknown): never[] => {
      if (codeOf(error) !== 'ENOENT') this.problems.push(messageOf(error));
      return [];
    };
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(note)) {
      try {
        const named = join(folder, entry.name);
        const path = ownNames && entry.isDirectory() ? named : await this.#scrubName(folder, entry.name);
        if (entry.isDirectory()) await this.#scrubFolder(path, false);
        const rewritten = entry.isFile() && (await this.#scrubContents(path));
        if (rewritten || path !== named) this.paths.push(path);
      } catch (error) {
        note(error);
      }
    }
  }

  async #scrubName(folder: string, name: string): Promise<string> {
    if (!this.#secret.isIn(name)) return join(folder, name);
    let path = join(folder, this.#secret.scrub(name));
    while (existsSync(path)) path += '_';
    await rename(join(folder, name), path);
    return path;
  }

  async #scrubContents(path: string): Promise<boolean> {
    const pieces: Pieces = () => createReadStream(path);
    const { scrubbed, binary } = await this.#search(pieces);
    if (binary) (scrubbed ? this.spoiled : this.missed).push(path);
    if (!scrubbed) return false;
    const before = await hashPieces(pieces());
    await rewrite(path, scrubbed());
    this.#hashes.set(before, await hashPieces(pieces()));
    return true;
  }
}

/** Replaces the file rather than writing into it, so that a hard link to a file elsewhere leaves that one alone. */
async function rewrite(path: string, pieces: AsyncIterable<Buffer>): Promise<void> {
  const draft = join(dirname(path), `.${randomUUID()}`);
  try {
    await writeFile(draft, pieces, { mode: 0o600, flush: true });
    await chmod(draft, (await stat(path)).mode);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
