// Tells the credentials in a configuration from its other values: by their names, their places in URLs, and their looks.
import { parseJson } from '../../shared/json.ts';

const SECRET_NAME =
  /(key|token|secret|password|passwd|passphrase|cookie)s?\d*(_|$)|(^|_)(auth|authorization|bearer|credentials?|jwt|pass|pat|pwd|sig|signature)(_|$)/;
/** A name that ends so is about something else, as `TOKEN_FILE` and `AUTH_MODE` are. */
const PLAIN_NAME =
  /(^|_)(accept|agent|beta|command|cwd|dir|file|host|id|method|mode|model|name|origin|path|project|provider|referer|region|title|tokens|type|ur[il]|user|username|version)$/;
const SWITCH = /^(true|false|yes|no|on|off|none|[01]|)$/i;
const PATH = /^[~.]*\/(?![A-Za-z0-9+/]{31,}=*$)/;
const SHORTEST_TOKEN = 16;

const URLS = /(?<![a-z])[a-z]+:\/\/[^\s"]+/gi;
/** `name=value`, `Name: value` and `--name value`, as in a query, a connection string or a shell line. */
const PAIRS =
  /(?<![\w-])(?=(-[\w-]+(?= )|[\w-]+(?=[=:]))[=: ] *["']?((?:(?:bearer|basic|token) )?[^\s"'&;#]{1,4096}))/gi;

const wordsOf = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toLowerCase();

/** Random characters, as against words and version numbers. */
const looksRandom = (word: string): boolean =>
  word.length >= SHORTEST_TOKEN &&
  word.split(/[\W_]/).some((run) => run.length >= 10 && /\d[a-z]+\d|\d{5}|(?:[a-z][A-Z]{2}.*?){2}/.test(run));

export function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** `Bearer abc` is repeated as `abc`, and what `Basic` encodes as the password alone. */
function whole(value: string): string[] {
  const [, scheme = '', rest = value] = /^(bearer|basic|token)(?: +|$)(.*)$/is.exec(value) ?? [];
  if (SWITCH.test(rest) || PATH.test(rest)) return [];
  const password = /^basic$/i.test(scheme) && /:([\x20-\x7e]+)$/.exec(Buffer.from(rest, 'base64').toString())?.[1];
  return password ? [rest, password] : [rest];
}

function named(name: string, value: string): string[] {
  const words = wordsOf(name);
  return SECRET_NAME.test(words) && !PLAIN_NAME.test(words) ? whole(value) : [];
}

/** Its password, also as it stands there and as it is sent, and any token in its path or query. Never its host. */
function inUrl(url: string): string[] {
  const [, login = '', rest = ''] = /:\/\/(?:([^/]*)@)?[^/?#]*(.*)/.exec(url) ?? [];
  const [user = '', ...others] = login.split(':');
  const password = others.join(':');
  const basic = Buffer.from(percentDecoded(`${user}:${password}`)).toString('base64');
  const tokens = [user, ...rest.split(/[/?&=#;]/)].filter(looksRandom);
  if (password) return [password, `:${password}@`, basic, ...tokens];
  return user && others.length === 0 && /^http/i.test(url) ? [user, basic, ...tokens] : tokens;
}

/** The credentials in a variable, an argument or any other named value, however short. */
export function credentialsInValue(name: string, given: string): string[] {
  const value = given.trim();
  if (/^[{[]/.test(value) && parseJson(value) !== undefined) return credentialsInJson(parseJson(value));
  const words = PLAIN_NAME.test(wordsOf(name)) ? [] : value.replace(URLS, ' ').split(/[\s"',;:=]+/);
  // A host and its port are no pair.
  const pairs = [...value.replace(/:\/\/[^/?#;\s]*/g, ' ').matchAll(PAIRS)];
  return [
    ...named(name, value),
    ...pairs.flatMap(([, key = '', text = '']) => (text.startsWith('-') ? [] : named(key, text))),
    ...(value.match(URLS) ?? []).flatMap(inUrl),
    ...words.filter((word) => /^\w[\w+./~-]*$/.test(word) && !/\/.*\./.test(word) && looksRandom(word)),
  ];
}

/** Gateways name their keys as they please, so a long header counts as one unless its name says otherwise. */
export function credentialsInHeader(name: string, value: string): string[] {
  const isLong = value.trim().length >= SHORTEST_TOKEN && !PLAIN_NAME.test(wordsOf(name));
  return [...(isLong ? whole(value.trim()) : []), ...credentialsInValue(name, value)];
}

/** `read` gives what a string stands for. In a list, a flag names the item after it. */
export function credentialsInJson(json: unknown, read = (text: string): string => text, name = ''): string[] {
  if (typeof json === 'string' || typeof json === 'number') return credentialsInValue(name, read(String(json)));
  if (typeof json !== 'object' || json === null) return [];
  if (Array.isArray(json)) {
    const isFlag = (item: unknown): boolean => typeof item === 'string' && /^-[\w-]+$/.test(item);
    const flagBefore = (at: number): string => (isFlag(json[at - 1]) ? String(json[at - 1]) : '');
    return json.flatMap((item, at) => (isFlag(item) ? [] : credentialsInJson(item, read, flagBefore(at))));
  }
  return Object.entries(json).flatMap(([key, item]) =>
    name === 'headers' ? credentialsInHeader(key, read(String(item))) : credentialsInJson(item, read, key),
  );
}
