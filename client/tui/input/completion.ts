import { readdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import type { AutocompleteItem, AutocompleteProvider, AutocompleteSuggestions } from '@mariozechner/pi-tui';
import { oneLine } from '../../../shared/escape.ts';
import { commandsBeside, type Named } from './commands.ts';

/** A search below a folder ends after this many entries, nearest first, so that a key is never slow. */
const SEARCHED_ENTRIES = 5000;

/** The names in a folder, with `/` after those of folders. */
async function namesIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  return entries.map((entry) => entry.name + (entry.isDirectory() ? '/' : '')).sort();
}

const isSearched = (path: string): boolean => path.endsWith('/') && !/^(\.|node_modules$)/.test(basename(path));

async function pathsBelow(root: string, signal: AbortSignal): Promise<string[]> {
  let paths = await namesIn(root);
  for (let i = 0; i < paths.length && paths.length < SEARCHED_ENTRIES && !signal.aborted; i++) {
    const path = paths[i] ?? '';
    if (isSearched(path)) paths = paths.concat((await namesIn(resolve(root, path))).map((name) => path + name));
  }
  return paths;
}

/** The paths that `typed` starts. A bare name also finds the files below `cwd` whose names hold it. */
async function pathsFor(typed: string, cwd: string, signal: AbortSignal): Promise<string[]> {
  const folder = typed.slice(0, typed.lastIndexOf('/') + 1);
  const start = typed.slice(folder.length).toLowerCase();
  const isShown = (path: string): boolean => start.startsWith('.') || !basename(path).startsWith('.');
  const names = await namesIn(resolve(cwd, folder.replace(/^~(?=\/)/, homedir)));
  const near = names.filter((name) => name.toLowerCase().startsWith(start)).map((name) => folder + name);
  const below = folder === '' && start !== '' ? await pathsBelow(cwd, signal) : [];
  const far = below.filter((path) => basename(path).toLowerCase().includes(start));
  return [...new Set([...near, ...far])].filter(isShown);
}

const MOST_ITEMS = 200;
/** The word before the cursor. After `@` or `=` it may have an open quote, and spaces. */
const WORD = /(?:\S*[@=]"[^"]*"?|\S*)$/;
/** What comes before the path in `@path`, `name=path` and `name=@path`. */
const LEAD = /^(?:[^="]+=)?@?/;
const STACK = /^\s*(?:\/\S+\s+)*$/;

type Sources = { skills(): Promise<readonly Named[]>; cwd(): string };

const wordBefore = (line: string, column: number): string => WORD.exec(line.slice(0, column))?.[0] ?? '';

function namesFor(word: string, offered: readonly Named[]): AutocompleteItem[] {
  const typed = word.slice(1).toLowerCase();
  const at = ({ name }: Named): number => name.toLowerCase().indexOf(typed);
  return [...offered.filter((each) => at(each) === 0), ...offered.filter((each) => at(each) > 0)].map((each) => {
    const value = oneLine(`/${each.name}`);
    return { value, label: value, description: oneLine(each.description.replace(/\s+/g, ' ')) };
  });
}

function pathItem(lead: string, path: string): AutocompleteItem {
  const label = oneLine(path);
  const quoted = path.endsWith('/') ? `"${label}` : `"${label}"`;
  return { value: lead + (/\s/.test(label) ? quoted : label), label };
}

/** Completes commands at the start, skills while they can stack, `@paths` anywhere, and on Tab any path. */
export class Completion implements AutocompleteProvider {
  readonly #sources: Sources;

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  async getSuggestions(
    lines: string[],
    row: number,
    column: number,
    { signal, force }: { signal: AbortSignal; force?: boolean },
  ): Promise<AutocompleteSuggestions | null> {
    const line = lines[row] ?? '';
    const word = wordBefore(line, column);
    const before = [...lines.slice(0, row), line.slice(0, column - word.length)].join('\n');
    const isName = /^\/[^/]*$/.test(word) && STACK.test(before);
    const items = await (isName ? this.#names(word, before) : this.#paths(word, force ?? false, signal));
    return items.length > 0 ? { items: items.slice(0, MOST_ITEMS), prefix: word } : null;
  }

  applyCompletion(
    lines: string[],
    row: number,
    column: number,
    { value }: AutocompleteItem,
    prefix: string,
  ): { lines: string[]; cursorLine: number; cursorCol: number } {
    const line = lines[row] ?? '';
    const word = wordBefore(line, column);
    // The list lags behind fast typing, and may be for a word that is over.
    if (word !== prefix && !(word && value.startsWith(word))) return { lines, cursorLine: row, cursorCol: column };
    const goesDeeper = value.endsWith('/') && value !== word;
    const start = line.slice(0, column - word.length) + value + (goesDeeper ? '' : ' ');
    return { lines: lines.with(row, start + line.slice(column)), cursorLine: row, cursorCol: start.length };
  }

  async #names(word: string, before: string): Promise<AutocompleteItem[]> {
    const skills = await this.#sources.skills();
    return namesFor(word, before.trim() === '' ? [...skills, ...commandsBeside(skills)] : skills);
  }

  async #paths(word: string, asked: boolean, signal: AbortSignal): Promise<AutocompleteItem[]> {
    const lead = LEAD.exec(word)?.[0] ?? '';
    if (word === '' || !(asked || lead.endsWith('@'))) return [];
    const typed = word.slice(lead.length).replaceAll('"', '');
    const items = (await pathsFor(typed, this.#sources.cwd(), signal)).map((path) => pathItem(lead, path));
    if (!lead.endsWith('@') || !typed.endsWith('/') || items.length === 0) return items;
    // The folder itself comes first, so that Enter attaches it rather than its first file.
    const closed = /^[^"]*"[^"]*$/.test(word) ? `${word}"` : word;
    return [{ value: closed, label: oneLine(typed), description: 'this folder' }, ...items];
  }
}
