// Who is let in: whoever has the token, under a loopback name, and not by way of another site.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

const TOKEN_BYTES = 24;
/** Any port, since a tunnel may give it another. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

export type Refusal = { status: number; message: string };

export class Access {
  readonly token = randomBytes(TOKEN_BYTES).toString('hex');
  /** A browser shares its cookies among all ports of a host. */
  readonly #cookieName: string;

  constructor(port: number) {
    this.#cookieName = `annal-${port}`;
  }

  /** Lax, since the first visit comes from a file or a terminal. No GET changes anything. */
  get cookie(): string {
    return `${this.#cookieName}=${this.token}; Path=/; HttpOnly; SameSite=Lax`;
  }

  isToken(text: string | null | undefined): boolean {
    const [given, own] = [Buffer.from(text ?? ''), Buffer.from(this.token)];
    return given.length === own.length && timingSafeEqual(given, own);
  }

  refusalOf({ headers }: IncomingMessage, url: URL): Refusal | null {
    const { host = '', origin, cookie = '' } = headers;
    if (!LOOPBACK.test(host)) return { status: 403, message: 'Annal answers only as 127.0.0.1 or localhost.' };
    const isEmbedded = /-site$/.test(String(headers['sec-fetch-site'])) && headers['sec-fetch-dest'] !== 'document';
    if (isEmbedded || (origin !== undefined && origin !== `http://${host}`))
      return { status: 403, message: 'Annal answers no other site.' };
    const prefix = `${this.#cookieName}=`;
    const cookies = cookie.split(/;\s*/).flatMap((one) => (one.startsWith(prefix) ? one.slice(prefix.length) : []));
    if ([url.searchParams.get('token'), ...cookies].some((text) => this.isToken(text))) return null;
    return {
      status: 401,
      message: 'Open the address that "annal web" printed. It has a new token each time it starts.',
    };
  }
}
