import { relative, resolve } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import { expandHome, isFolder, realPath } from '../files/real-path.ts';

/** `url` is for git alone, since it may hold a credential. `shown` is for people and the lock. */
export type Repository = { type: 'github' | 'git'; url: string; shown: string; ref?: string | undefined };

/** `within` is the folder to look in, or empty for all of it. */
export type Source = (Repository | { type: 'local'; shown: string }) & { within: string; skill?: string | undefined };

/** A source as a lock's entry holds it. */
type Origin = { source: string; sourceUrl?: string | undefined; ref?: string | undefined; sourceType: string };

const REPO = String.raw`(?<repo>\w[\w-]*/[\w.-]+?)(?:\.git)?`;
const SHORTHAND = new RegExp(`^(?:github:)?${REPO}(?:/(?<within>[^@]*))?(?:@(?<skill>.+))?$`);
const GITHUB_PAGE = new RegExp(
  String.raw`^https://github\.com/${REPO}(?:/(?:tree|blob)/(?<ref>[^/]+)(?:/(?<within>.*?))??(?:/SKILL\.md)?)?/?$`,
);
const SSH_ADDRESS = /^\w[\w.-]*@\w[\w.-]*:(?!-)[^:@]+$/;
const PROTOCOLS = ['https', 'http', 'ssh', 'git', 'file'];
export const ALLOWED_PROTOCOLS = PROTOCOLS.join(':');

function checkedRef(ref: string | undefined): string | undefined {
  if (!ref || /^[\p{L}\p{N}_][\p{L}\p{N}_./@+-]*$/u.test(ref)) return ref || undefined;
  throw refusal('what follows the # of the source is no branch, tag or commit.');
}

/** A folder of a source, without `./` or a last slash. */
export function checkedFolder(path: string): string {
  const names = path.split('/').filter((name) => name !== '' && name !== '.');
  if (names.includes('..')) throw refusal(`the path ${path} leads out of its source.`);
  return names.join('/');
}

function withoutCredentials(address: string): string | undefined {
  if (SSH_ADDRESS.test(address)) return address;
  const url = address.includes('://') && URL.parse(address);
  if (!url || !PROTOCOLS.includes(url.protocol.slice(0, -1)) || url.host.startsWith('-')) return undefined;
  // A password with a slash in it is taken for a port and a path.
  if (url.protocol !== 'file:' && url.port && url.pathname.includes('@')) return undefined;
  url.password = url.search = '';
  // Over HTTP a token often stands in place of the name.
  if (url.protocol !== 'ssh:') url.username = '';
  return url.href;
}

/** `owner/repo[/path][@skill]` or a git URL, either with `#ref`. */
export function parseRepository(text: string): Source & Repository {
  const [address = '', fragment] = text.split(/#(.*)/s);
  const github = (SHORTHAND.exec(address) ?? GITHUB_PAGE.exec(address))?.groups;
  const ref = checkedRef(github?.ref ?? fragment);
  if (github?.repo) {
    const { repo, within = '', skill } = github;
    return {
      type: 'github',
      url: `https://github.com/${repo}.git`,
      shown: repo,
      ref,
      within: checkedFolder(within),
      skill,
    };
  }
  const shown = withoutCredentials(address);
  if (shown) return { type: 'git', url: address, shown, ref, within: '' };
  // It is not repeated, since it may be a mistyped URL with a password.
  throw refusal(`the source is no folder, owner/repo or git URL (${PROTOCOLS.join(', ')}, or git@host:path).`);
}

function folderSource(path: string): Source {
  if (!isFolder(path)) throw refusal(`there is no folder ${path}.`);
  return { type: 'local', shown: realPath(path), within: '' };
}

/** As it was typed. A folder that exists comes before an `owner/repo` of that name. */
export function parseSource(text: string, cwd: string, userHome: string): Source {
  const path = resolve(cwd, expandHome(text, userHome));
  return /^[./~]/.test(text) || isFolder(path) ? folderSource(path) : parseRepository(text);
}

/** `base` is the lock's folder. */
export function originOf(source: Source, base: string): Origin {
  const { type: sourceType, shown } = source;
  if (source.type === 'local')
    return { source: `./${relative(base, shown)}`.replace(/^\.\/(?=\.\.\/)/, ''), sourceType };
  return { source: shown, sourceUrl: sourceType === 'git' ? shown : undefined, ref: source.ref, sourceType };
}

export function sourceOf({ source, sourceUrl, ref, sourceType }: Origin, base: string): Source {
  if (sourceType === 'local') return folderSource(resolve(base, source));
  if (!['github', 'gitlab', 'git'].includes(sourceType))
    throw refusal(`Annal does not fetch from a source of type ${sourceType}. Use the program that installed it.`);
  return { ...parseRepository(sourceUrl ?? source), ref: checkedRef(ref) };
}

/** Another program may have left a credential in the lock. */
export const describeOrigin = ({ source, ref }: Origin): string =>
  `${withoutCredentials(source) ?? source}${ref ? `#${ref}` : ''}`;
