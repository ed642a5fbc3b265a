import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';
import { EMPTY_WORKSPACE, evolveWorkspace } from '../../daemon/core/workspace.ts';
import { BlobCache } from '../../daemon/files/blob-cache.ts';
import { INHERITED } from '../../daemon/files/conditions.ts';
import { maskerFor } from '../../daemon/files/mask.ts';
import { openStore } from '../../daemon/store/open.ts';
import type { ToolContext } from '../../daemon/tools/tool.ts';
import { runCall } from '../../daemon/tools/toolbox.ts';
import type { Event } from '../../shared/events/index.ts';
import type { ToolOutcome } from '../../shared/events/tool.ts';
import type { JsonObject, Part } from '../../shared/events/values.ts';

export const KEY = 'sk-dummy-0123456789abcdefghij';
export const PNG = Buffer.from(
  '89504e470d0a1a0a0000000d49484452000000010000000108000000003a7e9b550000000a49444154789c636000000002000148afa4710000000049454e44ae426082',
  'hex',
);

export const textOf = (parts: Part[]): string => parts.map((part) => (part.type === 'text' ? part.text : '')).join('');

export type Workbench = {
  root: string;
  context: ToolContext;
  /** Writes a file, relative to the project, and returns its absolute path. */
  write(path: string, content: string | Buffer): string;
  read(path: string): Buffer;
  /** Runs a tool, and carries what it saw and where it ended to the next call, as a session does. */
  run(name: string, input: JsonObject): Promise<ToolOutcome & { text: string }>;
};

/** A temporary project and home with a real store, and a tool context that has nothing of this machine's environment. */
export async function workbench(overrides: Partial<ToolContext> = {}): Promise<Workbench> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'annal-tools-')));
  const [home, cwd] = [join(root, 'annal home'), join(root, 'project')];
  for (const folder of [home, cwd]) mkdirSync(folder);
  const store = await openStore({ home, databaseUrl: null });
  onTestFinished(async () => {
    await store.close();
    rmSync(root, { recursive: true, force: true });
  });
  const env = { HOME: root, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, ANTHROPIC_API_KEY: KEY };
  let workspace = EMPTY_WORKSPACE;
  const context: ToolContext = {
    ...{ home, userHome: root, cwd, shellCwd: cwd, addedDirs: [], shellEnv: () => env },
    signal: new AbortController().signal,
    readBytes: Infinity,
    conditions: INHERITED,
    masker: maskerFor(env),
    blobs: new BlobCache(store, home, 'session'),
    mcp: { specs: [], warnings: [], serverOf: () => [], call: () => Promise.reject(new Error('No server.')) },
    isDenied: () => false,
    isGated: () => false,
    guards: { covers: () => false, reachInto: () => false },
    inSkill: () => false,
    mayReachPrivate: () => false,
    isHostGuarded: () => false,
    search: null,
    env: {},
    seen: (path) => workspace.seen.find((file) => file.path === path),
    ...overrides,
  };
  return {
    root,
    context,
    write(path, content) {
      mkdirSync(dirname(resolve(cwd, path)), { recursive: true });
      writeFileSync(resolve(cwd, path), content);
      return resolve(cwd, path);
    },
    read: (path) => readFileSync(resolve(cwd, path)),
    async run(name, input) {
      const outcome = await runCall({ name, input }, context);
      const data = { ...outcome, context: 1, call: 'call', name };
      workspace = evolveWorkspace(workspace, { type: 'tool.finished', data } as Event);
      context.shellCwd = outcome.cwd ?? context.shellCwd;
      return { ...outcome, text: textOf(outcome.parts) };
    },
  };
}

export const SAVED_AS = {
  utf8: (text: string) => Buffer.from(text),
  'utf8-bom': (text: string) => Buffer.from(`\uFEFF${text}`),
  utf16le: (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
  utf16be: (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
  latin1: (text: string) => Buffer.from(text, 'latin1'),
};
