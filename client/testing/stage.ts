// Where cases run: a throw-away home with a daemon of its own, and in it a project for each case.
import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, symlinkSync } from 'node:fs';
import { copyFile, cp, mkdir, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import type { LocatedSkill } from '../../shared/protocol/views.ts';
import { daemonAddress, type Place } from '../connection/address.ts';
import { Client } from '../connection/client.ts';
import { endDaemon } from '../connection/daemon-process.ts';
import type { Case } from './case.ts';
import { filledIn, type Places } from './log.ts';

/** These would lead to the user's own log and settings, or credit the case to a session's tool. */
const OWN_PLACES = /^(CLAUDE_CONFIG_DIR|ANNAL_(HOME|DATABASE_URL|SOCKET|SESSION|TOOL_CALL))$/;
const ABOUT_MODELS = /^(ANTHROPIC|OPENAI|OPENROUTER|CLAUDE|ANNAL)_|^MAX_THINKING_TOKENS$/;
/** A live model must not find the answers. */
const NOT_COPIED = ['tests', 'evals', '.git', 'node_modules'];

/** It takes one case at a time, so that no two meet at a flow's lock. */
export class Stage {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'annal-test-')));
  readonly #env: Place['env'];
  #projects = 0;
  #client: Client | undefined;
  #isClosed = false;

  constructor(isLive: boolean) {
    const HOME = join(this.root, 'home');
    mkdirSync(HOME);
    const kept = Object.entries(process.env).filter(
      ([name]) => !OWN_PLACES.test(name) && (isLive || !ABOUT_MODELS.test(name)),
    );
    const exempt = [process.env.no_proxy ?? process.env.NO_PROXY, '127.0.0.1'].filter(Boolean).join();
    // Nobody will undo a case. If this process is killed, the daemon soon leaves by itself.
    const own = { HOME, CLAUDE_CODE_DISABLE_FILE_CHECKPOINTING: '1', ANNAL_IDLE_SECONDS: '10' };
    this.#env = { ...Object.fromEntries(kept), ...(!isLive && { no_proxy: exempt }), ...own };
  }

  /** Makes a project with the case's files and its skill. */
  async projectFor({ skill, copies, files }: Case): Promise<{ project: string; places: Places }> {
    const project = join(this.root, `project-${++this.#projects}`);
    // A plugin is loaded from its own folder, and a bundled skill is there in any project.
    const staysPut = skill.plugin !== null || skill.scope === 'bundled';
    const isCopied = skill.folder !== null && !staysPut;
    const folder = isCopied ? join(project, '.claude/skills', skill.name) : dirname(skill.path);
    const places = { CLAUDE_PROJECT_DIR: project, CLAUDE_SKILL_DIR: folder };
    // It is its own root, even if the temporary folder is in a repository.
    await mkdir(join(project, '.git'), { recursive: true });
    for (const { from, to } of copies) await cp(from, join(project, to), { recursive: true, filter: isNoLink });
    for (const [name, text] of Object.entries(files)) await put(join(project, name), filledIn(text, places));
    if (isCopied) await copySkill(skill, folder);
    else if (!staysPut) await copyCommand(skill, project);
    // `--plugin-dir` would trust it. As the project's own, it brings only its skills and agents.
    if (skill.plugin && !skill.trusted) {
      await mkdir(join(project, '.agents/plugins'), { recursive: true });
      link(skill.plugin, join(project, '.agents/plugins', skill.name.split(':', 1).join()));
    }
    return { project, places };
  }

  /** It takes the place of the last case's. */
  clientAt(cwd: string, variables: Place['env']): Client {
    this.#client?.close();
    this.#client = new Client({ cwd, env: { ...this.#env, ...variables } });
    if (this.#isClosed) this.#client.close();
    return this.#client;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    // A daemon that is still starting could not be told to stop, and an open client would start another.
    await this.#client?.connect().catch(() => {});
    this.#client?.close();
    await endDaemon(daemonAddress(this.#env), { cwd: '/', env: this.#env });
    await rm(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** A case's files could be written through one. */
function isNoLink(path: string): true {
  if (!lstatSync(path).isSymbolicLink()) return true;
  throw refusal(`${path} is a link, which fixtures cannot hold. Put the file itself there.`);
}

async function put(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, text);
}

function link(target: string, path: string): void {
  if (existsSync(target) && !existsSync(path)) symlinkSync(target, path);
}

async function copySkill({ path }: LocatedSkill, to: string): Promise<void> {
  const from = realpathSync(dirname(path));
  await cp(from, to, { recursive: true, filter: (one) => !NOT_COPIED.includes(relative(from, one)) });
  link(join(from, 'node_modules'), join(to, 'node_modules'));
  // Its scripts may use the packages of the project that holds it.
  const above = createRequire(from).resolve.paths('package')?.find(existsSync);
  if (above) link(above, join(dirname(dirname(to)), 'node_modules'));
  // It may stack or load the skills beside it, and call on their agents.
  const shelf = dirname(dirname(path));
  if (basename(shelf) !== 'skills') return;
  for (const name of readdirSync(shelf)) link(join(shelf, name), join(dirname(to), name));
  for (const name of ['agents', 'commands']) link(join(dirname(shelf), name), join(dirname(dirname(to)), name));
}

async function copyCommand({ name, path }: LocatedSkill, project: string): Promise<void> {
  const to = join(project, '.claude/commands', `${name.replaceAll(':', '/')}.md`);
  await mkdir(dirname(to), { recursive: true });
  await copyFile(path, to);
}
