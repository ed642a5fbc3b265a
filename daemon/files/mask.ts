/** Put together here so that no source file holds it, since Write and Edit refuse text that does. */
export const MASK = ['[secret', 'masked', 'by', 'annal]'].join(' ');

const KEY_VARIABLE = /^(ANTHROPIC|OPENAI|OPENROUTER)_(.*_)?(KEY|TOKEN)(_|$)/;
/** Shorter values are placeholders such as `ollama`, and would match ordinary words. */
const SHORTEST_KEY = 16;
const SHORTEST_BARE_PASSWORD = 10;

type Env = Readonly<Record<string, string | undefined>>;

/** Holds back only an ending that could be the start of a secret. */
type MaskStream = { push(text: string): string; end(): string };

export type Masker = {
  text(text: string): string;
  json<T>(value: T): T;
  bytes(bytes: Buffer): Buffer;
  stream(): MaskStream;
};

function keysIn(env: Env): string[] {
  return Object.keys(env)
    .filter((name) => KEY_VARIABLE.test(name))
    .map((name) => env[name]?.trim() ?? '')
    .filter((key) => key.length >= SHORTEST_KEY);
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** A short password, such as `postgres`, is masked only where it stands as it does in the URL. */
function passwordsIn(url: string): string[] {
  const places = [/(?<=:\/\/[^:/]*):([^/]+)@/.exec(url), /password=([^&#]+)/.exec(url)];
  return places.flatMap((place) => {
    if (!place?.[1]) return [];
    const plain = percentDecoded(place[1]);
    return plain.length >= SHORTEST_BARE_PASSWORD ? [place[1], plain] : [place[0]];
  });
}

/** The first place, at or after `from`, where the rest of `text` is an unfinished secret. */
function unfinishedAt(text: string, from: number, secrets: readonly string[]): number {
  const longest = secrets[0]?.length ?? 0;
  for (let at = Math.max(from, text.length - longest + 1); at < text.length; at++) {
    const rest = text.slice(at);
    if (secrets.some((secret) => secret.length > rest.length && secret.startsWith(rest))) return at;
  }
  return text.length;
}

function maskStream(secrets: readonly string[], pattern: RegExp): MaskStream {
  let held = '';
  return {
    push(piece) {
      const text = held + piece;
      let masked = '';
      let done = 0;
      let hold = unfinishedAt(text, 0, secrets);
      for (const match of text.matchAll(pattern)) {
        if (match.index >= hold) break;
        masked += text.slice(done, match.index) + MASK;
        done = match.index + match[0].length;
        if (done > hold) hold = unfinishedAt(text, done, secrets);
      }
      held = text.slice(hold);
      return masked + text.slice(done, hold);
    },
    end() {
      const rest = held.replace(pattern, MASK);
      held = '';
      return rest;
    },
  };
}

function mapStrings(value: unknown, map: (text: string) => string): unknown {
  if (typeof value === 'string') return map(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, map));
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [map(key), mapStrings(item, map)]));
}

/** An environment for a tool or an MCP server. `PGPASSWORD` is the log's only where the log is in PostgreSQL. */
export function withoutDatabasePassword(env: Readonly<Record<string, string>>): Record<string, string> {
  const { ANNAL_DATABASE_URL: url, PGPASSWORD, ...rest } = env;
  return PGPASSWORD === undefined || url ? rest : { ...rest, PGPASSWORD };
}

/** Masks the model keys and the database password of one client's environment. */
export function maskerFor(env: Env): Masker {
  const { ANNAL_DATABASE_URL: url = '', PGPASSWORD: password = '' } = env;
  const apart = url && password.length >= SHORTEST_BARE_PASSWORD ? [password] : [];
  const found = [...keysIn(env), ...passwordsIn(url), ...apart];
  // Bytes are masked as Latin-1 text, in which a secret beyond ASCII has a second spelling.
  const spellings = found.flatMap((secret) => [secret, Buffer.from(secret).toString('latin1')]);
  const secrets = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  const escaped = secrets.map((secret) => secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const pattern = new RegExp(escaped.join('|') || '$.', 'g');
  const text = (input: string): string => (secrets.length === 0 ? input : input.replace(pattern, MASK));
  return {
    text,
    json: <T>(value: T): T => (secrets.length === 0 ? value : (mapStrings(value, text) as T)),
    bytes: (bytes) =>
      secrets.some((secret) => bytes.includes(secret)) ? Buffer.from(text(bytes.toString('latin1')), 'latin1') : bytes,
    stream: () => maskStream(secrets, pattern),
  };
}
