import { realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

/** Where everything is kept. The path is real, so that every spelling of one home leads to one daemon. */
export function annalHome(env: Readonly<NodeJS.ProcessEnv>): string {
  const given = env.ANNAL_HOME || '~/.annal';
  return realOnceCreated(
    resolve(given.replace(/^~(?=\/|$)/, () => env.HOME || process.getBuiltinModule('node:os').homedir())),
  );
}

function realOnceCreated(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return join(realOnceCreated(dirname(path)), basename(path));
  }
}
