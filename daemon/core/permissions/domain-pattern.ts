import { hostOf, parseDomain } from '../../../shared/hosts.ts';
import { matchesWildcard } from './command-pattern.ts';

/** `*.` at the start stands for one name or more. Any other star stays within a name, unless it is all there is. */
export function matchesDomain(pattern: string, access: { url: string }): boolean {
  const domain = parseDomain(pattern);
  const url = new URL(access.url);
  const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
  if (!domain || (domain.port ?? port) !== port) return false;
  const [wanted, names] = [domain.host.split('.'), hostOf(url).split('.')];
  const extra = names.length - wanted.length;
  if (extra < 0 || (extra > 0 && wanted[0] !== '*')) return false;
  return wanted.every((name, at) => matchesWildcard(name, names[extra + at] ?? ''));
}

/** Whether the pattern says anything of which host it is about. */
export const namesHost = (pattern: string): boolean => /[^*.]/.test(parseDomain(pattern)?.host ?? '');
