import { credentialsInHeader, credentialsInValue, percentDecoded } from './credentials.ts';

/** Put together here so that no source file holds it, since Write and Edit refuse text that does. */
export const MASK = ['[secret', 'masked', 'by', 'annal]'].join(' ');

const KEY_VARIABLE = /^(ANTHROPIC|OPENAI|OPENROUTER)_(.*_)?(KEY|TOKEN)(_|$)/;
const URL_VARIABLE = /^((ANTHROPIC|OPENAI|OPENROUTER)_BASE_URL|HTTPS?_PROXY|https?_proxy)$/;
/** Shorter values are placeholders such as `ollama`, and would match ordinary words. */
const SHORTEST_KEY = 16;
const SHORTEST_BARE_PASSWORD = 10;
/** A pattern can hold little more. */
const LONGEST_SECRET = 8192;

type Env = Readonly<Record<string, string | undefined>>;

/** Holds back only an ending that could be the start of a secret. */
type MaskStream = { push(text: string): string; end(): string };

export type Masker = {
  text(text: string): string;
  json<T>(value: T): T;
  bytes(bytes: Buffer): Buffer;
  stream(): MaskStream;
  /** Masks these too from now on, apart from those that could be ordinary words. */
  learn(credentials: readonly string[]): void;
  /** The same for what a flow declares as secret, and each line of that, if it `canBeMasked`. */
  hide(secrets: readonly string[]): void;
};

function keysIn(env: Env): string[] {
  return Object.keys(env)
    .filter((name) => KEY_VARIABLE.test(name))
    .map((name) => env[name]?.trim() ?? '')
    .filter((key) => key.length >= SHORTEST_KEY);
}

/** The credentials in the variables that say where a model is, and how to reach it. */
function handedIn(env: Env): string[] {
  const urls = Object.keys(env).flatMap((name) => (URL_VARIABLE.test(name) ? (env[name]?.trim() ?? []) : []));
  const headers = (env.ANTHROPIC_CUSTOM_HEADERS ?? '').split('\n').map((line) => line.split(':'));
  return [
    ...urls.flatMap((url) => credentialsInValue('url', url.includes('://') ? url : `http://${url}`)),
    ...headers.flatMap(([name = '', ...value]) => credentialsInHeader(name.trim(), value.join(':'))),
  ];
}

/** Whether it can be masked wherever it stands, and no ordinary word or number with it. */
function isDistinct(secret: string): boolean {
  if (secret.length >= 12) return secret.length <= LONGEST_SECRET;
  return /^:.+@$/.test(secret) || (secret.length >= 8 && /[a-z]/i.test(secret) && /[^a-z_. -]/i.test(secret));
}

/** Anything shorter would turn up in ids, hashes and words, and spoil the record. */
export const canBeMasked = (secret: string): boolean =>
  secret.length <= LONGEST_SECRET && secret.length >= (/[^a-z]/i.test(secret) ? 6 : 8);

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

/** An environment for a hook: without the providers' variables, or any other that holds one of their keys. */
export function withoutModelKeys(env: Readonly<Record<string, string>>): Record<string, string> {
  const keys = keysIn(env);
  const isKept = ([name, value]: [string, string]): boolean =>
    !/^(ANTHROPIC|OPENAI|OPENROUTER)_/.test(name) && keys.every((key) => !value.includes(key));
  return Object.fromEntries(Object.entries(env).filter(isKept));
}

/** As it is, in a URL and in JSON. Bytes are masked as Latin-1 text, which spells what is beyond ASCII in its own way. */
function spellingsOf(secret: string): string[] {
  const forms = [secret, encodeURIComponent(secret.toWellFormed()), JSON.stringify(secret).slice(1, -1)];
  return forms.flatMap((form) => [form, Buffer.from(form).toString('latin1')]);
}

/** Masks the credentials in one client's environment, in what settings have `replaced` of it, and those that it learns. */
export function maskerFor(env: Env, replaced: Env = {}): Masker {
  let secrets: string[] = [];
  let pattern = /$./g;
  const add = (found: readonly string[]): void => {
    if (found.length === 0) return;
    secrets = [...new Set([...secrets, ...found.flatMap(spellingsOf)])].sort((a, b) => b.length - a.length);
    pattern = new RegExp(secrets.map((secret) => secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|'), 'g');
  };
  const learn: Masker['learn'] = (credentials) =>
    add(credentials.flatMap((secret) => [secret, percentDecoded(secret)]).filter(isDistinct));
  const text = (input: string): string => (secrets.length === 0 ? input : input.replace(pattern, MASK));

  const { ANNAL_DATABASE_URL: url = '', PGPASSWORD: password = '' } = env;
  add([
    ...keysIn(env),
    ...keysIn(replaced),
    ...passwordsIn(url),
    ...(url && password.length >= SHORTEST_BARE_PASSWORD ? [password] : []),
  ]);
  // A header may name the project, and a session cannot work in a masked directory.
  learn(handedIn(env).filter((found) => !env.PWD?.includes(found)));
  return {
    text,
    json: <T>(value: T): T => (secrets.length === 0 ? value : (mapStrings(value, text) as T)),
    bytes: (bytes) =>
      secrets.some((secret) => bytes.includes(secret)) ? Buffer.from(text(bytes.toString('latin1')), 'latin1') : bytes,
    stream: () => maskStream(secrets, pattern),
    learn,
    hide: (values) =>
      add(values.flatMap((value) => [value, ...value.split('\n').map((line) => line.trim())]).filter(canBeMasked)),
  };
}
