import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Inspection } from '../../shared/events/tool.ts';
import { pathFinder } from '../files/look-alike.ts';
import { expandHome, realPath } from '../files/real-path.ts';
import type { ToolContext } from './tool.ts';

/** `given` is absolute, and `path` has its links resolved as well. Tools act on `path`, which is what was judged. */
export type Located = { given: string; path: string };

const CACHED_BLOB = /\/blobs\/([0-9a-f]{64})$/;

export function locate(text: string, context: ToolContext): Located {
  if (text.includes('\0')) throw new Error('A path cannot hold a NUL character.');
  const typed = resolve(context.cwd, expandHome(text, context.userHome));
  const given = context.sandbox?.outside(typed) ?? typed;
  return { given, path: realPath(given) };
}

/** A path that names nothing stands for its look-alike, which is then what is judged. */
export async function locateExisting(text: string, context: ToolContext): Promise<Located> {
  const place = locate(text, context);
  const found = (await pathFinder()(place.given)) ?? place.given;
  return found === place.given || context.isDenied(place.given) ? place : locate(found, context);
}

/** A blob's path may have been recorded on another machine, or its cached copy removed or changed since. */
async function locateForReading(text: string, context: ToolContext): Promise<Located & { blob?: string }> {
  const place = locate(text, context);
  const blob = CACHED_BLOB.exec(place.given)?.[1];
  if (existsSync(place.path) && !(blob && place.path === context.blobs.pathOf(blob))) return place;
  if (!blob) return locateExisting(text, context);
  return { given: place.given, path: realPath(context.blobs.pathOf(blob)), blob };
}

export async function readyForReading(text: string, context: ToolContext): Promise<Located> {
  const { blob, ...place } = await locateForReading(text, context);
  if (blob) await context.blobs.restore(blob);
  return place;
}

export async function inspectReading(text: string, context: ToolContext): Promise<Inspection> {
  const { given, path } = await locateForReading(text, context);
  return {
    access: {
      kind: 'read',
      given,
      path,
      in_skill: context.inSkill(path),
      ...(context.isGated(path) && { gated: true }),
    },
  };
}
