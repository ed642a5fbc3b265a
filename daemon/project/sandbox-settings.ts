// The `sandbox` block of settings, under Claude Code's names.
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import type { Sandbox } from '../../shared/events/session.ts';
import { parseDomain } from '../../shared/hosts.ts';
import { isObject } from '../../shared/json.ts';
import { expandHome } from '../files/real-path.ts';

const list = (item = z.string()): z.ZodMiniOptional<z.ZodMiniArray<typeof item>> => z.optional(z.array(item));
const flag = z.optional(z.boolean());
const Domain = z.string().check(z.refine((host) => parseDomain(`domain:${host}`) !== null));

const Filesystem = z.object({ allowRead: list(), allowWrite: list(), denyRead: list(), denyWrite: list() });
const Network = z.object({ allowedDomains: list(Domain), deniedDomains: list(Domain) });
const Block = z.object({
  enabled: flag,
  autoAllowBashIfSandboxed: flag,
  allowUnsandboxedCommands: flag,
  // Annal always does.
  failIfUnavailable: flag,
  excludedCommands: list(),
  filesystem: z.optional(Filesystem),
  network: z.optional(Network),
});
export type SandboxBlock = z.infer<typeof Block>;

const EXPECTED = new Map([
  ['boolean', 'true or false'],
  ['object', 'an object, in { }'],
  ['array', 'a list, in [ ]'],
  ['string', 'text, in quotes'],
]);

function unknownKeys(json: unknown, known: object, prefix: string): string[] {
  return Object.keys(isObject(json) ? json : {}).flatMap((key) => (key in known ? [] : `${prefix}.${key}`));
}

export function readSandboxBlock(json: unknown): { block: SandboxBlock; ignored: string[] } | { problem: string } {
  const { data: block, error } = Block.safeParse(json);
  if (!block) {
    const [issue] = error.issues;
    const expected = issue && 'expected' in issue && EXPECTED.get(issue.expected);
    const name = ['sandbox', ...(issue?.path ?? [])].join('.');
    return { problem: `${name} must be ${expected || 'a host with no scheme or path, such as "*.example.com"'}.` };
  }
  const { filesystem, network } = isObject(json) ? json : {};
  const ignored = [
    ...unknownKeys(json, Block.shape, 'sandbox'),
    ...unknownKeys(filesystem, Filesystem.shape, 'sandbox.filesystem'),
    ...unknownKeys(network, Network.shape, 'sandbox.network'),
  ];
  return { block, ignored };
}

type Written = { block: SandboxBlock; base: string; mayGrant: boolean };

/** Even `enabled` does, since commands then run unasked. */
export const loosensSandbox = (block: SandboxBlock | undefined): boolean =>
  Boolean(block?.enabled && block.autoAllowBashIfSandboxed !== false) ||
  [
    block?.excludedCommands,
    block?.network?.allowedDomains,
    block?.filesystem?.allowRead,
    block?.filesystem?.allowWrite,
  ].some((given) => given?.length);

/** Lists add up, and the last file to set a switch sets it. An untrusted project can only tighten. Null where it is off. */
export function sandboxOf(all: Written[], flag: boolean | undefined, userHome: string): Sandbox | null {
  const own = all.filter(({ mayGrant }) => mayGrant);
  const others = all.filter(({ mayGrant }) => !mayGrant);
  const last = (key: 'enabled' | 'autoAllowBashIfSandboxed' | 'allowUnsandboxedCommands'): boolean | undefined =>
    own.findLast(({ block }) => block[key] !== undefined)?.block[key];
  const isChosen = flag ?? last('enabled') ?? false;
  if (!isChosen && (flag === false || others.every(({ block }) => !block.enabled))) return null;

  const allows = (key: 'autoAllowBashIfSandboxed' | 'allowUnsandboxedCommands'): boolean =>
    last(key) !== false && others.every(({ block }) => block[key] !== false);
  const paths = (from: Written[], key: keyof z.infer<typeof Filesystem>): string[] =>
    from.flatMap(({ block, base }) =>
      (block.filesystem?.[key] ?? []).map((path) => resolve(base, expandHome(path, userHome))),
    );
  return {
    unasked: isChosen && allows('autoAllowBashIfSandboxed'),
    may_leave: allows('allowUnsandboxedCommands'),
    excluded: own.flatMap(({ block }) => block.excludedCommands ?? []),
    allowed_domains: own.flatMap(({ block }) => block.network?.allowedDomains ?? []),
    denied_domains: all.flatMap(({ block }) => block.network?.deniedDomains ?? []),
    allow_read: paths(own, 'allowRead'),
    allow_write: paths(own, 'allowWrite'),
    deny_read: paths(all, 'denyRead'),
    deny_write: paths(all, 'denyWrite'),
  };
}
