import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bash, together } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

/** A repository, and the user's own `sandbox` settings. `inside` runs lines in one turn, and gives their results. */
export async function boxed(sandbox = {}, options = {}) {
  const world = await testWorld(options);
  const git = (...args: string[]) => execFileSync('git', args, { cwd: world.cwd, env: world.env, encoding: 'utf8' });
  world.write(join(world.home, '.gitconfig'), '[user]\nname = Tester\nemail = tester@example.test\n');
  world.write(join(world.home, '.claude/settings.json'), JSON.stringify({ sandbox: { enabled: true, ...sandbox } }));
  git('init', '-q');
  async function inside(lines: string[], flags: string[] = [], prompt = 'go') {
    world.model.script(together(...lines.map(bash)));
    await world.say(prompt, { flags });
    return world.model.last.results;
  }
  const made = (...names: string[]) => names.filter((name) => existsSync(resolve(world.cwd, name)));
  return { world, git, inside, made };
}
