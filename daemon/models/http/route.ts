import { readFileSync } from 'node:fs';
import { BlockList, isIP } from 'node:net';
import { codeOf, refusal } from '../../../shared/errors.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { httpUrl, variable } from '../variables.ts';

/** How a client's environment says to reach a URL. `extraCa` is PEM text. */
export type Route = { proxy: string | undefined; extraCa: string | undefined };

export function routeTo(url: URL, env: Environment): Route {
  const proxy = proxyFor(url, env);
  const usesTls = url.protocol === 'https:' || proxy?.protocol === 'https:';
  return { proxy: proxy?.href, extraCa: usesTls ? extraCa(env) : undefined };
}

/** The lower-case spelling wins, as it does for curl. */
function eitherCase(env: Environment, upper: string): { name: string; value: string } | undefined {
  for (const name of [upper.toLowerCase(), upper]) {
    const value = variable(env, name);
    if (value) return { name, value };
  }
  return undefined;
}

function proxyFor(url: URL, env: Environment): URL | undefined {
  const proxy = (url.protocol === 'https:' && eitherCase(env, 'HTTPS_PROXY')) || eitherCase(env, 'HTTP_PROXY');
  if (!proxy) return undefined;
  const exempt =
    eitherCase(env, 'NO_PROXY')
      ?.value.toLowerCase()
      .split(/[\s,]+/) ?? [];
  if (exempt.some((entry) => covers(entry, url))) return undefined;
  return httpUrl(proxy.name, proxy.value.includes('://') ? proxy.value : `http://${proxy.value}`);
}

/** An entry is `*`, a subnet, or a host with its subdomains and an optional port. */
function covers(entry: string, url: URL): boolean {
  if (entry === '*') return true;
  const host = unbracketed(url.hostname);
  if (entry.includes('/')) return inSubnet(host, entry);
  const [, name = entry, port] = isIP(entry) ? [] : (/^(.+):(\d+)$/.exec(entry) ?? []);
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  const domain = unbracketed(name).replace(/^\*?\./, '');
  return domain !== '' && (host === domain || host.endsWith(`.${domain}`));
}

export const unbracketed = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

function inSubnet(host: string, subnet: string): boolean {
  const [, address = '', bits] = /^(.+)\/(\d+)$/.exec(subnet) ?? [];
  const version = isIP(host);
  if (version === 0 || version !== isIP(address) || Number(bits) > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(address, Number(bits), family);
  return list.check(host, family);
}

function extraCa(env: Environment): string | undefined {
  const path = variable(env, 'NODE_EXTRA_CA_CERTS');
  try {
    // The daemon's own directory is not the client's.
    return path && readFileSync(path.startsWith('/') || !env.PWD ? path : `${env.PWD}/${path}`, 'utf8');
  } catch (error) {
    throw refusal(
      `NODE_EXTRA_CA_CERTS names ${path}, which cannot be read (${codeOf(error)}). Correct it, or unset it.`,
    );
  }
}
