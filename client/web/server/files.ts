// The files that pass between a page and this machine: recorded outputs one way, and uploads the other.
import { createHash } from 'node:crypto';
import { constants, createWriteStream } from 'node:fs';
import { open, realpath, rm } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { basename, dirname, extname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { refusal } from '../../../shared/errors.ts';
import type { HashedFile } from '../../../shared/events/values.ts';
import { annalHome } from '../../../shared/home.ts';
import { DATA_BYTES, MB } from '../../../shared/limits.ts';
import { decodeText } from '../../../shared/text.ts';
import type { Place } from '../../connection/address.ts';
import { uploadPath } from '../../uploads.ts';

/** Whatever an output holds, it runs no script, loads nothing and has no origin. */
const SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'";

/** Any other kind is viewed as plain text. */
const VIEWED_AS: Record<string, string> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
  '.svg': 'image/svg+xml',
  '.html': 'text/html; charset=utf-8',
};

const DRAWN_BYTES = 20 * MB;
const LEADING_OUT = /<(?:a(?! href="#)|area|base|link|i?frame|object|embed)(?=[\s/>])/gi;

/**
 * A browser connects to the host of a hint, a frame or a link before it asks the policy, and a host's name can carry a
 * secret. Of two attributes of one name the first counts, so these are left with nowhere to lead.
 */
const withoutAddresses = (page: string): string => page.replace(LEADING_OUT, '$& rel src srcdoc data href=# ');

async function isAmongOutputs(path: string, env: Place['env']): Promise<boolean> {
  const [folder, outputs] = await Promise.all([realpath(dirname(path)), realpath(join(annalHome(env), 'outputs'))]);
  return folder.startsWith(`${outputs}/`);
}

const encoded = (name: string): string =>
  encodeURIComponent(name.toWellFormed()).replace(/['()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);

/** An imported log can name any path, and try a hash for each guess at what the file holds. */
export async function sendOutput(
  { path, sha256 }: HashedFile,
  env: Place['env'],
  isViewed: boolean,
  response: ServerResponse,
): Promise<void> {
  const gone = refusal(
    `${basename(path)} is not on this machine as it was recorded. It was changed, moved or made elsewhere.`,
  );
  if (!(await isAmongOutputs(path, env).catch(() => false))) throw gone;
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(() => Promise.reject(gone));
  try {
    const stats = await file.stat();
    if (!stats.isFile()) throw gone;
    const read = (end?: number): NodeJS.ReadableStream => file.createReadStream({ start: 0, end, autoClose: false });
    const hash = createHash('sha256');
    for await (const piece of read()) hash.update(piece);
    if (hash.digest('hex') !== sha256) throw gone;
    const kind = extname(path).toLowerCase();
    response.writeHead(200, {
      'content-type': isViewed ? (VIEWED_AS[kind] ?? 'text/plain; charset=utf-8') : 'application/octet-stream',
      'content-disposition': `${isViewed ? 'inline' : 'attachment'}; filename*=UTF-8''${encoded(basename(path))}`,
      'content-security-policy': SANDBOX,
    });
    if (isViewed && kind === '.html') response.end(withoutAddresses(decodeText(await buffer(read(DRAWN_BYTES)))));
    else await pipeline(read(), response);
  } finally {
    await file.close();
  }
}

export async function saveUpload(request: IncomingMessage, env: Place['env'], name: string): Promise<string> {
  if (!(Number(request.headers['content-length']) <= DATA_BYTES))
    throw refusal(`an upload may have ${DATA_BYTES / MB} MB. Name a larger file with @PATH in the prompt.`);
  const path = uploadPath(env, name);
  await pipeline(request, createWriteStream(path)).catch(async (error: unknown) => {
    await rm(dirname(path), { recursive: true, force: true });
    throw error;
  });
  return path;
}
