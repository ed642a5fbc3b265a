import { createReadStream } from 'node:fs';
import { join, resolve } from 'node:path';
import { codeOf, messageOf, refusal } from '../../shared/errors.ts';
import type { Attachment } from '../../shared/events/turn.ts';
import type { Part } from '../../shared/events/values.ts';
import { DATA_BYTES, MB } from '../../shared/limits.ts';
import { Capture, captureAll, type Shown, shownText } from './capture.ts';
import { pathFinder } from './look-alike.ts';
import { pacer } from './pace.ts';
import { expandHome, isFile, isFolder, realPath } from './real-path.ts';
import { explainFileError, hashOf, type Sample, sampleFile, utf8Pieces } from './sample.ts';
import { cautionsOnFile, describeBinary, imageType, isText, type Keeping, showFile, withNote } from './show-file.ts';

type Mention = { text: string; path: string };

/** An `@` straight after a word belongs to an e-mail address, except in scripts that are written without spaces. */
const AT = /(?:(?<![\p{L}\p{N}_.+\-/\\@])|(?<=[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]))@/gu;
const QUOTED = /^(?:"([^"\n]+)"|'([^'\n]+)'|“([^”\n]+)”|‘([^’\n]+)’|«([^»\n]+)»|「([^」\n]+)」)/;
const WORD = /^(?:\\ |\S)+/;
/** A no-break space may be part of a name, as in a macOS screenshot's. */
const UNBROKEN = /^(?:\\ |[\S\u00a0\u202f])+/;
/** Where a sentence may go on with no space after a path. */
const RUNS_ON = /[,;，。、；：！？）]|['’]s\b|(?<=\.[a-z0-9]+)[\p{sc=Han}\p{sc=Hiragana}]/iu;
const CLOSING = /[.,;:!?)\]}>"'`*”’»」…]$/;
const LONGEST_MENTION = 1024;
const MOST_CLOSINGS = 6;
const MOST_FOLDERS = 20;
/** `@.` and `@/` are punctuation, though they name folders. `@./` is meant. */
const PUNCTUATION = /^(?:[.~]+|\/+\.*)$/;

function readingsOf(rest: string): Mention[] {
  const quoted = QUOTED.exec(rest);
  if (quoted) return [{ text: `@${quoted[0]}`, path: quoted.slice(1).join('') }];
  const words = [UNBROKEN, WORD].map((pattern) => pattern.exec(rest)?.[0] ?? '');
  const spellings = new Set(words.flatMap((word) => [word, word.split(RUNS_ON)[0] ?? '']).flatMap(withoutClosings));
  return [...spellings].filter(Boolean).map((text) => ({ text: `@${text}`, path: text.replaceAll('\\ ', ' ') }));
}

function withoutClosings(word: string): string[] {
  const spellings = [word];
  for (let rest = word; CLOSING.test(rest) && spellings.length <= MOST_CLOSINGS; spellings.push(rest)) {
    rest = rest.slice(0, -1);
  }
  return spellings;
}

/** For each `@` of a prompt, the ways to read it as a path, longest first. Only the disk can tell which is meant. */
function* mentionsIn(prompt: string): Generator<Mention[]> {
  for (const { index } of prompt.matchAll(AT)) yield readingsOf(prompt.slice(index + 1, index + 1 + LONGEST_MENTION));
}

type Piped = { text: string } | { path: string };

type Attaching = Keeping & {
  text: string;
  files?: readonly string[] | undefined;
  stdin?: Piped | undefined;
  clientCwd: string;
  sessionCwd: string;
  userHome: string;
  isDenied(path: string): boolean;
};

type Named = { path: string; mention: string | null; isFolder?: true };

/** What travels beside a prompt: `--file`s, then `@path`s, each file or folder once, and last the piped data. */
export async function readAttachments(request: Attaching): Promise<Attachment[]> {
  const find = pathFinder();
  const flagged: Named[] = [];
  for (const file of request.files ?? []) {
    const path = resolve(request.clientCwd, expandHome(file, request.userHome));
    flagged.push({ path: (await find(path)) ?? path, mention: null });
  }
  const byRealPath = new Map<string, Named>();
  for (const named of [...flagged, ...(await mentionedFiles(request))]) {
    const real = realPath(named.path);
    if (request.isDenied(named.path) || request.isDenied(real)) {
      throw refusal(`Cannot attach ${named.path}: a deny rule on Read covers it. Leave it out, or change the rule.`);
    }
    if (!byRealPath.get(real)?.mention) byRealPath.set(real, named);
  }
  if ([...byRealPath.values()].filter((named) => named.isFolder).length > MOST_FOLDERS) {
    throw refusal(`Cannot attach more than ${MOST_FOLDERS} folders. Name a folder above them, or leave out the @.`);
  }
  const attachments: Attachment[] = [];
  for (const [real, named] of byRealPath) {
    attachments.push(await (named.isFolder ? attachFolder : attachFile)(named, real, request));
  }
  return request.stdin ? [...attachments, ...(await attachPiped(request.stdin, request))] : attachments;
}

async function mentionedFiles(request: Attaching): Promise<Named[]> {
  const found = new Map<string, Named>();
  const [find, pause] = [pathFinder(), pacer()];
  const lookAlike = async (places: Named[]): Promise<Named | undefined> => {
    for (const { path: typed, mention } of places) {
      const path = await find(typed);
      if (path !== null && isFile(path)) return { path, mention };
    }
    return undefined;
  };
  for (const readings of mentionsIn(request.text)) {
    const places = readings.flatMap((reading) => placesOf(reading, request));
    const named =
      places.find(({ path }) => isFile(path)) ?? folderAmong(readings, request) ?? (await lookAlike(places));
    if (named && !found.has(named.path)) found.set(named.path, named);
    await pause();
  }
  return [...found.values()];
}

function folderAmong(readings: Mention[], request: Attaching): Named | undefined {
  const places = readings.filter(({ path }) => !PUNCTUATION.test(path)).flatMap((one) => placesOf(one, request));
  const named = places.find(({ path }) => isFolder(path));
  return named && { ...named, isFolder: true };
}

function placesOf({ text, path }: Mention, { sessionCwd, clientCwd, userHome }: Attaching): Named[] {
  const folders = [...new Set([sessionCwd, clientCwd])];
  return folders.map((folder) => ({ path: resolve(folder, expandHome(path, userHome)), mention: text }));
}

/** Sets data apart from the user's own words. */
function framed(part: Part, tag: string, attributes = ''): Part[] {
  if (part.type === 'image') return [{ type: 'text', text: `<${tag}${attributes}/>` }, part];
  return [{ type: 'text', text: withNote(`<${tag}${attributes}>\n${part.text}`, `</${tag}>`) }];
}

function sampleOrRefuse(path: string): Sample {
  try {
    return sampleFile(path);
  } catch (error) {
    throw refusal(`Cannot attach a file: ${explainFileError(error)} Give the path of a readable file.`);
  }
}

async function attachFile({ path, mention }: Named, real: string, keeping: Keeping): Promise<Attachment> {
  const file = sampleOrRefuse(path);
  const { part, whole } = await showFile(file, keeping);
  const parts = framed(part, 'attached-file', ` path=${JSON.stringify(path)}`);
  const [caution] = cautionsOnFile(file);
  const hashed = { path, real_path: real, sha256: await hashOf(file) };
  return { file: hashed, mention, parts, ...(whole && { whole }), ...(caution && { caution }) };
}

/** It is no upload, so its `@path` stays a word of the message, which a flow may take as a value. */
async function attachFolder({ path }: Named, real: string, request: Attaching): Promise<Attachment> {
  const { listFolder } = await import('./folder-listing.ts');
  const isDenied = (name: string): boolean => [path, real].some((folder) => request.isDenied(join(folder, name)));
  const listing = await listFolder(real, request.userHome, isDenied).catch((error: unknown) => {
    throw refusal(`Cannot list ${path} (${codeOf(error) ?? messageOf(error)}). Name a folder that you can read.`);
  });
  const shown = await captureAll([Buffer.from(listing)], request);
  const parts = shown.parts.flatMap((part) => framed(part, 'attached-folder', ` path=${JSON.stringify(path)}`));
  return { ...shown, file: null, folder: path, mention: null, parts };
}

async function attachPiped(piped: Piped, keeping: Keeping): Promise<Attachment[]> {
  const source = 'text' in piped ? Buffer.from(piped.text) : sampleOrRefuse(piped.path);
  const size = Buffer.isBuffer(source) ? source.length : source.size;
  if (size === 0) return [];
  if (size > DATA_BYTES) {
    throw refusal(`Piped data is over the limit of ${DATA_BYTES / MB} MB. Save it to a file, and pass --file.`);
  }
  const shown = Buffer.isBuffer(source) ? await captureAll([source], keeping) : await showSpool(source, keeping);
  const [caution] = Buffer.isBuffer(source) ? [] : cautionsOnFile(source, 'The piped data');
  const parts = shown.parts.flatMap((part) => framed(part, 'piped-data'));
  if (caution) parts.push({ type: 'text', text: `[${caution}]` });
  return [{ ...shown, file: null, mention: null, parts, ...(caution && { caution }) }];
}

/** A spool file is about to be removed, so whatever does not go inline is kept as a blob. */
async function showSpool(spool: Sample, keeping: Keeping): Promise<Shown> {
  if (isText(spool)) return captureAll(utf8Pieces(spool), keeping);
  const spill = await Capture.during(keeping, async (capture) => {
    for await (const piece of createReadStream(spool.path)) capture.write(piece);
    return capture.spill();
  });
  const kept = sampleFile(spill.path);
  if (imageType(kept.head)) return { parts: [(await showFile(kept, keeping)).part], spill };
  return shownText({ text: describeBinary(kept), spill });
}
