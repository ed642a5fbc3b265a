import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

export const skillText = (name: string, body = 'BODY', frontmatter = '') =>
  `---\nname: ${name}\ndescription: The ${name} skill.\n${frontmatter}\n---\n${body}\n`;

/** A repository that the world's git knows as `acme/NAME` on GitHub. */
export function repository(world: World, name: string) {
  const folder = join(world.root, 'hub/acme', `${name}.git`);
  mkdirSync(folder, { recursive: true });
  const env = { PATH: process.env.PATH, HOME: world.home };
  const pipe = (input: string, ...args: string[]) =>
    execFileSync('git', args, { cwd: folder, env, input, stdio: 'pipe' }).toString().trim();
  const git = (...args: string[]) => pipe('', ...args);
  const write = (path: string, content: string | Buffer, mode?: number) =>
    world.write(join(folder, path), content, mode);
  git('init', '-q', '-b', 'main');
  function commit(files: Record<string, string> = {}) {
    for (const [path, content] of Object.entries(files)) write(path, content);
    git('add', '-A');
    git('commit', '-qm', 'change', '--allow-empty');
    return git('rev-parse', 'HEAD');
  }
  return { folder, url: `file://${folder}`, git, pipe, write, commit };
}

export async function installWorld() {
  const world = await testWorld();
  const hub = `[url "file://${world.root}/hub/"]\ninsteadOf = https://github.com/\n`;
  const config = `[user]\nname = test\nemail = test@example.invalid\n${hub}`;
  world.write(join(world.home, '.gitconfig'), config);
  const skills = (args: string[], code: number | null = 0) => world.run(['skills', ...args], { code });
  const lock = () => JSON.parse(world.read('skills-lock.json')).skills;
  return { world, repo: repository(world, 'tools'), skills, lock, config };
}
