// The files that pass between a page and this machine: recorded outputs one way, and uploads the other.
import { createHash } from 'node:crypto';
import { constants, createWriteStream } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { basename, dirname, extname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { refusal } from '../../../shared/errors.ts';
import type { HashedFile } from '../../../shared/events/values.ts';
import { DATA_BYTES, MB } from '../../../shared/limits.ts';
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

const encoded = (name: string): string =>
  encodeURIComponent(name.toWellFormed()).replace(/['()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);

/** The hash is checked first, since an imported log can name any path. */
export async function sendOutput(
  { path, sha256 }: HashedFile,
  isViewed: boolean,
  response: ServerResponse,
): Promise<void> {
  const gone = refusal(
    `${basename(path)} is not on this machine as it was recorded. It was changed, moved or made elsewhere.`,
  );
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(() => Promise.reject(gone));
  try {
    const stats = await file.stat();
    if (!stats.isFile()) throw gone;
    const read = (): NodeJS.ReadableStream => file.createReadStream({ start: 0, autoClose: false });
    const hash = createHash('sha256');
    for await (const piece of read()) hash.update(piece);
    if (hash.digest('hex') !== sha256) throw gone;
    response.writeHead(200, {
      'content-type': isViewed
        ? (VIEWED_AS[extname(path).toLowerCase()] ?? 'text/plain; charset=utf-8')
        : 'application/octet-stream',
      'content-disposition': `${isViewed ? 'inline' : 'attachment'}; filename*=UTF-8''${encoded(basename(path))}`,
      'content-security-policy': SANDBOX,
    });
    await pipeline(read(), response);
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
