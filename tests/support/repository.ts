import { execFileSync } from 'node:child_process';
import type { World } from './world.ts';

export function git({ cwd, env }: World, ...args: string[]): string {
  const settings = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'init.defaultBranch=main'];
  return execFileSync('git', [...settings, ...args], { cwd, env, encoding: 'utf8' }).trimEnd();
}

/** Makes the world's project a real repository, and commits all of it. */
export function committed(world: World, files: Record<string, string> = {}): void {
  for (const [name, text] of Object.entries(files)) world.write(name, text);
  git(world, 'init');
  git(world, 'add', '-A');
  git(world, 'commit', '--allow-empty', '-m', 'Begin');
}
