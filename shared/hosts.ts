// One spelling for each host, in a URL and in a rule.

/** `URL` has already settled letter case, punycode, and addresses in decimal, octal or hex. */
export function hostOf({ hostname }: URL): string {
  const [, ...halves] = /^\[::ffff:(\w+):(\w+)\]$/.exec(hostname) ?? [];
  if (halves.length === 0) return hostname.replace(/(?<!\.)\.+$/, '');
  return halves.flatMap((half) => [Number(`0x${half}`) >> 8, Number(`0x${half}`) & 0xff]).join('.');
}

/** Whether a rule could name this host, and no other with it. */
export const isHost = (host: string): boolean => host.length <= 253 && /^([\w-]+(\.[\w-]+)*|\[.+\])$/.test(host);

/** What `domain:HOST` or `domain:HOST:PORT` names, where the host may have stars. Null for any other pattern. */
export function parseDomain(pattern: string): { host: string; port: number | null } | null {
  const [, written = ''] = /^domain\s*:\s*([^\s/\\@?#]+)$/i.exec(pattern) ?? [];
  const authority = URL.canParse(`http://[${written}]`) ? `[${written}]` : written;
  if (!URL.canParse(`http://${authority}`)) return null;
  const host = hostOf(new URL(`http://${authority}`));
  const [, port] = /:(\d+)$/.exec(authority) ?? [];
  return isHost(host.replaceAll('*', 'x')) ? { host, port: port ? Number(port) : null } : null;
}
