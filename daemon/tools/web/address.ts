// Which hosts are this machine, or on a network that the rest of the world cannot reach.
import { lookup } from 'node:dns';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import { unbracketed } from '../../models/http/route.ts';

function subnets(family: 'ipv4' | 'ipv6', ranges: string[]): BlockList {
  const list = new BlockList();
  for (const [address = '', bits] of ranges.map((range) => range.split('/')))
    list.addSubnet(address, Number(bits), family);
  return list;
}

/** From IANA's registry of special-purpose addresses. */
const PRIVATE_V4 = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '224.0.0.0/3',
];
const PRIVATE = subnets('ipv4', PRIVATE_V4);
/** An IPv4 address may come mapped, or behind NAT64's prefix. */
const CARRIERS = ['::ffff:', '64:ff9b::'];
const PUBLIC_V6 = subnets('ipv6', ['2000::/3', ...CARRIERS.map((prefix) => `${prefix}0.0.0.0/96`)]);
const carried = (prefix: string): string[] =>
  PRIVATE_V4.map((range) => prefix + range.replace(/\d+$/, (bits) => String(96 + Number(bits))));
/** Teredo and 6to4 lead to any IPv4 address too. */
const PRIVATE_V6 = subnets('ipv6', ['2001::/32', '2002::/16', ...CARRIERS.flatMap(carried)]);

const LOCAL_NAME = /^[^.]*$|\.(localhost|localdomain|local|internal|lan|home\.arpa)$/;

/** By its spelling alone: nothing is looked up. */
export function isPrivate(host: string): boolean {
  const address = unbracketed(host);
  if (isIP(address) === 6) return !PUBLIC_V6.check(address, 'ipv6') || PRIVATE_V6.check(address, 'ipv6');
  return isIP(address) === 4 ? PRIVATE.check(address) : LOCAL_NAME.test(host);
}

export class PrivateAddress extends Error {
  constructor(host: string, address: string) {
    super(
      `${host} leads to the private address ${address}, which a rule for every host does not cover. ` +
        `The user can allow it with WebFetch(domain:${host}).`,
    );
  }
}

/** For a socket, which then connects to the very addresses that were checked. */
export const publicLookup: LookupFunction = (host, options, done) =>
  lookup(host, options, (error, found, family) => {
    const addresses = error ? [] : typeof found === 'string' ? [found] : found.map(({ address }) => address);
    const closed = addresses.find(isPrivate);
    done(closed ? new PrivateAddress(host, closed) : error, found, family);
  });
