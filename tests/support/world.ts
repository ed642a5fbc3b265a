import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { LoggedEvent } from '../../shared/events/index.ts';
import type { DaemonView, TurnResult } from '../../shared/protocol/views.ts';
import { type ModelServer, startModelServer, type WireApi } from './model-server.ts';
import { builtClient, isAlive, Run, until } from './program.ts';

/** An undefined value removes the variable. */
type Variables = Record<string, string | undefined>;
export type WorldOptions = { api?: WireApi | 'none'; env?: Variables };
type StartOptions = { env?: Variables; cwd?: string; stdin?: string | null; program?: string };
/** `code` is the exit to insist on: 0 unless given, and any if null. */
type RunOptions = StartOptions & { code?: number | null };

/** A temporary HOME, project and scripted model around the built program. Of our environment it gets only PATH. */
export class World {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'annal-')));
  readonly home = join(this.root, 'home');
  readonly annalHome = join(this.home, '.annal');
  readonly cwd = join(this.root, 'project');
  readonly model: ModelServer;
  readonly env: Variables;
  /** The session that `say` talks to. */
  session = '';
  readonly #runs: Run[] = [];
  /** The variables that select each daemon that may have been started. */
  readonly #daemons = new Map<string, Variables>();

  constructor(model: ModelServer, { api = 'messages', env }: WorldOptions) {
    for (const folder of [this.home, join(this.cwd, '.git')]) mkdirSync(folder, { recursive: true });
    this.model = model;
    const provider = api === 'none' ? {} : model.env(api);
    this.env = {
      PATH: process.env.PATH,
      HOME: this.home,
      LANG: 'C.UTF-8',
      ANNAL_IDLE_SECONDS: '60',
      ...provider,
      ...env,
    };
  }

  /** Writes a file, relative to the project, and returns its path. */
  write(name: string, content: string | Buffer, mode?: number): string {
    const path = resolve(this.cwd, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode });
    return path;
  }

  read(name: string): string {
    return readFileSync(resolve(this.cwd, name), 'utf8');
  }

  skill(name: string, body: string, frontmatter = ''): string {
    const text = `---\nname: ${name}\ndescription: The ${name} skill.\n${frontmatter}\n---\n${body}\n`;
    return this.write(`.claude/skills/${name}/SKILL.md`, text);
  }

  start(args: string[], { env, cwd = this.cwd, stdin = '', program = builtClient() }: StartOptions = {}): Run {
    const variables = { ...this.env, ...env };
    const { HOME, ANNAL_HOME, ANNAL_DATABASE_URL } = variables;
    const daemon = { HOME, ANNAL_HOME, ANNAL_DATABASE_URL };
    this.#daemons.set(JSON.stringify(daemon), daemon);
    const run = new Run(program, args, { cwd, env: variables }, stdin);
    this.#runs.push(run);
    return run;
  }

  async run(args: string[], { code = 0, ...options }: RunOptions = {}): Promise<Run> {
    const run = await this.start(args, options).done;
    if (code === null || run.code === code) return run;
    throw new Error(`annal ${args.join(' ').slice(0, 200)} exited ${run.code}, not ${code}.\n${run.out}\n${run.err}`);
  }

  async json<T>(args: string[], options?: RunOptions): Promise<T> {
    return JSON.parse((await this.run([...args, '--json'], options)).out);
  }

  /** One turn. The first opens a session, and later ones resume it. */
  async say(prompt: string, { flags = [], ...options }: RunOptions & { flags?: string[] } = {}): Promise<TurnResult> {
    const resume = this.session ? ['-r', this.session] : [];
    const run = await this.run(['-p', prompt, '--output-format', 'json', ...resume, ...flags], options);
    const result: TurnResult = JSON.parse(run.out);
    this.session ||= result.session_id ?? '';
    return result;
  }

  async events(session = this.session, options?: RunOptions): Promise<LoggedEvent[]> {
    const { out } = await this.run(['log', session, '--json'], options);
    return out.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
  }

  daemon(options?: RunOptions): Promise<DaemonView> {
    return this.json(['daemon', 'status'], { code: null, ...options });
  }

  async daemonPid(options?: RunOptions): Promise<number> {
    const { pid } = await this.daemon(options);
    if (pid === null) throw new Error('No daemon is running.');
    return pid;
  }

  async killDaemon(options?: RunOptions): Promise<void> {
    const pid = await this.daemonPid(options);
    process.kill(pid, 'SIGKILL');
    await until('the daemon to die', () => !isAlive(pid));
  }

  /** Ends its clients and daemons, and removes its files. */
  async close(): Promise<void> {
    for (const { child } of this.#runs) child.kill('SIGKILL');
    for (const env of [...this.#daemons.values()]) await this.start(['daemon', 'stop'], { env, cwd: this.root }).done;
    await this.model.close();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}

export async function createWorld(options: WorldOptions = {}): Promise<World> {
  return new World(await startModelServer(), options);
}
