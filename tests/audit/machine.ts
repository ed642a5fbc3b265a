import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import Sqlite from 'better-sqlite3';
import { onTestFinished } from 'vitest';
import { INHERITED } from '../../daemon/files/conditions.ts';
import { createService } from '../../daemon/server/service.ts';
import type { Handlers } from '../../daemon/server/socket/dispatch.ts';
import type { LoggedEvent } from '../../shared/events/index.ts';
import type { Item, Method, ParamsOf, Results } from '../../shared/protocol/methods.ts';
import type { Verification } from '../../shared/protocol/views.ts';
import { temporaryHome } from '../store/place.ts';
import { type ModelServer, startModelServer, type WireApi } from '../support/model-server.ts';

type Answer<M extends Method> = { result: Results[M]; items: Item[]; text: string; notices: string };
type Said = Partial<Omit<ParamsOf<'prompt'>, 'text' | 'command'>>;

export const BYPASS: Said = { options: { permission_mode: 'bypassPermissions' } };

export const SURVEY = `---
description: Surveys a file.
metadata:
  annal.flow: |
    params:
      file: {type: file}
      goal: {type: string}
      depth: {type: integer, default: 2}
    confirm: "Survey {file}?"
---
Survey $file for $goal.
Keep it short.
`;

/** The daemon's service in this process, with a real database and a scripted model, and no socket. */
export class Machine {
  readonly home: string;
  readonly cwd: string;
  readonly env: Record<string, string>;
  /** The session that `say` talks to. */
  session = '';

  private constructor(
    readonly root: string,
    readonly model: ModelServer,
    private readonly handlers: Handlers,
    api: WireApi,
  ) {
    this.home = join(root, 'annal');
    this.cwd = join(root, 'project');
    this.env = { PATH: process.env.PATH ?? '', HOME: join(root, 'user'), ...model.env(api) };
  }

  static async start(api: WireApi = 'messages', shared?: ModelServer): Promise<Machine> {
    const root = realpathSync(temporaryHome());
    for (const folder of ['annal', 'user', 'project/.git']) mkdirSync(join(root, folder), { recursive: true });
    const model = shared ?? (await startModelServer());
    const service = await createService({ home: join(root, 'annal'), databaseUrl: null });
    onTestFinished(async () => {
      await service.close();
      if (!shared) await model.close();
    });
    return new Machine(root, model, service.handlers, api);
  }

  /** A machine with one confirmed run of /survey on record. */
  static async surveyed(api?: WireApi): Promise<Machine> {
    const machine = await Machine.start(api);
    await machine.runSurvey();
    return machine;
  }

  async call<M extends Method>(method: M, params: ParamsOf<M>, env: Record<string, string> = {}): Promise<Answer<M>> {
    const items: Item[] = [];
    const send = async (item: Item): Promise<void> => void items.push(item);
    const caller = {
      cwd: this.cwd,
      env: { ...this.env, ...env },
      conditions: INHERITED,
      signal: new AbortController().signal,
      send,
    };
    const result = await this.handlers[method](params, caller);
    const textOf = (kind: 'text' | 'notice'): string =>
      items.map((item) => (item.kind === kind && 'text' in item ? item.text : '')).join('');
    return { result, items, text: textOf('text'), notices: textOf('notice') };
  }

  /** One turn. Returns the id of the session that it ran in. */
  async say(text: string, { target, ...more }: Said = {}): Promise<string> {
    const resume = this.session ? { resume: this.session } : {};
    const { result } = await this.call('prompt', {
      command: randomUUID(),
      text,
      target: { ...resume, ...target },
      ...more,
    });
    if (!result?.result.session_id || result.error) throw new Error(`the turn failed: ${result?.error}`);
    this.session ||= result.result.session_id;
    return result.result.session_id;
  }

  /** A confirmed run of /survey, in which the model runs a command and answers `THE-ANSWER`. */
  async runSurvey(): Promise<void> {
    this.write('.claude/skills/survey/SKILL.md', SURVEY);
    this.write('data.csv', 'a,b\n');
    await this.say('/survey file=data.csv goal=gaps');
    this.model.script({ calls: [{ name: 'Bash', input: { command: 'echo once >> ran' } }] }, 'THE-ANSWER');
    await this.say('yes', BYPASS);
  }

  write(name: string, content: string | Buffer): string {
    const path = resolve(this.cwd, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  async events(session = this.session): Promise<LoggedEvent[]> {
    return (await this.call('log', { session })).items.flatMap((item) => (item.kind === 'event' ? [item.event] : []));
  }

  async seqOf(type: LoggedEvent['type']): Promise<number> {
    return (await this.events()).find((event) => event.type === type)?.seq ?? 0;
  }

  async verify(params: ParamsOf<'verify'> = { session: this.session }): Promise<Verification> {
    const [verification] = (await this.call('verify', params)).result;
    if (!verification) throw new Error('nothing was verified');
    return verification;
  }

  async export(format: ParamsOf<'export'>['format'] = 'jsonl', session = this.session): Promise<string> {
    return (await this.call('export', { session, format })).text;
  }

  async import(content: string | Buffer): Promise<Results['import']> {
    return (await this.call('import', { file: this.write('export.jsonl', content) })).result;
  }

  /** Runs SQL behind the daemon's back. */
  tamper(statements: string): void {
    new Sqlite(join(this.home, 'annal.db')).exec(statements).close();
  }

  /** The files under ANNAL_HOME, the database's among them, whose name or bytes hold `text`. */
  filesHolding(text: string): string[] {
    return readdirSync(this.home, { recursive: true, encoding: 'utf8' }).filter((name) => {
      const path = join(this.home, name);
      // To close the database's file in this process would drop SQLite's locks on it.
      const read = () =>
        name.startsWith('annal.db') ? execFileSync('cat', [path], { maxBuffer: Infinity }) : readFileSync(path);
      return name.includes(text) || (statSync(path).isFile() && read().includes(text));
    });
  }
}
