// The `annal` that a command finds on its PATH.
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { socketPath } from '../../../shared/home.ts';
import { PACKAGE_ROOT, programPath } from '../../../shared/installation.ts';

const written = new Set<string>();

export const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** A folder for tools' PATH. Its `annal` talks to this daemon, however Annal was installed. */
export function commandFolder(home: string): string {
  const socket = socketPath(home, process.env);
  const folder = socket.replace(/\.sock$/, '.bin');
  const command = join(folder, 'annal');
  if (!written.has(command) || !existsSync(command)) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // Renamed into place, because an earlier daemon's script may still be running.
    writeFileSync(`${command}.new`, clientScript(home, socket), { mode: 0o700 });
    renameSync(`${command}.new`, command);
    written.add(command);
  }
  return folder;
}

export function clientScript(home: string, socket: string): string {
  return `#!/bin/sh
export ANNAL_HOME=${quote(home)} ANNAL_SOCKET=${quote(socket)}
client=${quote(programPath('annal'))}
# An upgrade may have removed this build.
[ -f "$client" ] || client=${quote(join(PACKAGE_ROOT, 'dist/annal.cjs'))}
exec ${quote(process.execPath)} "$client" "$@"
`;
}
