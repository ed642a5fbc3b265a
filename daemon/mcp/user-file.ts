// Claude Code keeps the user's servers in `.claude.json`, among megabytes of its own state.

import { once } from 'node:events';
import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import * as z from 'zod/mini';
import { codeOf, refusal } from '../../shared/errors.ts';
import { JsonObject, Strings } from '../../shared/events/values.ts';
import { nestsDeeper } from '../../shared/json.ts';
import { MB, NESTING } from '../../shared/limits.ts';
import { loose } from '../models/loose.ts';
import type { UserFolders } from '../project/root.ts';

const Scope = z.object({
  mcpServers: loose(JsonObject),
  disabledMcpServers: loose(Strings),
  disabledMcpjsonServers: loose(Strings),
});
const UserFile = z.object({ mcpServers: loose(JsonObject), projects: loose(z.record(z.string(), loose(Scope))) });
type UserFile = z.infer<typeof UserFile>;

/** It hands back only the fields above, since taking over the rest would hold up the daemon as long as parsing it. */
const PARSER = `
const { parentPort, workerData: { path, fields } } = require('node:worker_threads');
const { mcpServers, projects } = JSON.parse(require('node:fs').readFileSync(path, 'utf8').trim());
const scopeOf = (project) => Object.fromEntries(fields.map((field) => [field, project?.[field]]));
const scopes = Object.entries(projects ?? {}).map(([folder, project]) => [folder, scopeOf(project)]);
parentPort.postMessage({ mcpServers, projects: Object.fromEntries(scopes) });
`;

const MAX_KEPT = 16;
const kept = new Map<string, { version: string; file: Promise<UserFile> }>();

export const userFile = ({ userHome, config }: UserFolders): string => join(config ?? userHome, '.claude.json');

/** It is parsed again only once it has changed. */
export async function readUserFile(path: string): Promise<UserFile | undefined> {
  const stats = statSync(path, { throwIfNoEntry: false });
  // Reading a pipe or a device could block for ever.
  if (!stats?.isFile() || stats.size === 0) return undefined;
  const version = [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();
  const known = kept.get(path);
  if (known?.version === version) return known.file;
  if (kept.size >= MAX_KEPT) kept.clear();
  const file = parse(path, stats.size);
  kept.set(path, { version, file });
  return file;
}

async function parse(path: string, size: number): Promise<UserFile> {
  try {
    const file = UserFile.parse(size > MB ? await parseAside(path) : JSON.parse((await readFile(path, 'utf8')).trim()));
    if (nestsDeeper(file, NESTING)) throw new RangeError();
    return file;
  } catch (error) {
    // The parser's own message quotes the file, which holds credentials.
    const code = codeOf(error);
    throw refusal(`${path} ${code ? `cannot be read (${code})` : 'is not a JSON object that can be read'}. Fix it.`);
  }
}

async function parseAside(path: string): Promise<unknown> {
  const workerData = { path, fields: Object.keys(Scope.shape) };
  const worker = new Worker(PARSER, { eval: true, execArgv: [], workerData });
  const [json] = await Promise.race([once(worker, 'message'), once(worker, 'messageerror').then(() => [])]);
  return json;
}
