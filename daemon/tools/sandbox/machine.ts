// What the sandbox hides of the machine, and what it shows again so that the user's tools work.
import { existsSync, readFileSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { credentialsInValue } from '../../files/credentials.ts';
import { withoutDatabasePassword, withoutModelKeys } from '../../files/mask.ts';
import { isInside, realPath } from '../../files/real-path.ts';

/** Homes are hidden whole, since no list of the credentials in them would be complete. */
export const PRIVATE_FOLDERS = [
  ...['/home', '/root', '/Users', '/mnt', '/media', '/Volumes'],
  ...['/run', '/var/run', '/tmp', '/var/tmp'],
];

/** These stay hidden in a folder that is shown. */
export const CREDENTIALS = [
  ...['.ssh', '.gnupg', '.aws', '.azure', '.kube', '.docker/config.json', '.netrc', '.git-credentials'],
  ...['.npmrc', '.pypirc', '.pgpass', '.config/gh', '.config/gcloud', '.config/git/credentials'],
  ...['.cargo/credentials.toml', '.claude.json', '.claude/.credentials.json'],
];

/** What lies beside a `bin` folder and belongs to its programs. The rest may be a login, as in ~/.docker. */
const TOOL_PARTS = [
  ...['bin', 'lib', 'lib64', 'libexec', 'include', 'pkg', 'src', 'ssl', 'pyvenv.cfg', 'registry', 'versions'],
  ...['version', 'installs', 'tools', 'envs', 'plugins', 'pyenv.d', 'Cellar', 'opt', 'pipx'],
  ...['uv', 'pipx', 'mise', 'pnpm', 'fnm'].map((name) => `share/${name}`),
];
const IN_HOME = ['.rustup', '.tool-versions', '.m2/repository', '.config/git/ignore'];

/** The folders on PATH, and what their programs need. */
export function toolFolders(path: string, userHome: string): string[] {
  const folders = [...new Set(path.split(delimiter))].filter((folder) => isAbsolute(folder) && existsSync(folder));
  // Links are left in, for the layout to judge.
  const prefixes = folders.filter((folder) => /^(s?bin|shims)$/.test(basename(folder))).map((bin) => `${bin}/..`);
  return [
    ...folders,
    ...prefixes
      .filter((prefix) => realPath(prefix) !== userHome)
      .flatMap((prefix) => TOOL_PARTS.map((part) => `${prefix}/${part}`)),
    ...IN_HOME.map((name) => join(userHome, name)),
  ].filter((folder) => existsSync(folder) && !isInside(userHome, realPath(folder)));
}

/** A socket can be reached through a mount that is read-only, and with no network. */
export function boundSockets(): string[] {
  if (process.platform !== 'linux') return [];
  const paths = readFileSync('/proc/net/unix', 'utf8').matchAll(/^\S+(?: +\S+){6} (\/.*)$/gm);
  return [...new Set([...paths].map(([, path = '']) => path))];
}

const WAYS_OUT =
  /^(SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_.*|(WAYLAND_)?DISPLAY|XAUTHORITY|TMUX|PGPASSWORD|.*_PROXY)$/i;

/** Without what looks like a credential, unless it is one of those `meant` for commands. */
export function withoutCredentials(env: Environment, meant: readonly string[]): Environment {
  const isKept = ([name, value]: [string, string]): boolean =>
    meant.includes(name) ||
    /^(ANNAL_|CLAUDE_SESSION_ID$)/.test(name) ||
    !(WAYS_OUT.test(name) || (!value.startsWith('/') && credentialsInValue(name, value).length > 0));
  return Object.fromEntries(Object.entries(withoutModelKeys(withoutDatabasePassword(env))).filter(isKept));
}
