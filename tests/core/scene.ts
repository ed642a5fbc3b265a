// The core with a made-up world around it: no database, socket, disk or clock.

import { createHash } from 'node:crypto';
import { decide } from '../../daemon/core/decide.ts';
import { gatedRuns } from '../../daemon/core/flow/state.ts';
import { type ModelRequest, textWithoutImages } from '../../daemon/core/message.ts';
import { pending } from '../../daemon/core/pending.ts';
import { RULES_VERSION } from '../../daemon/core/rules.ts';
import { evolve, initialSession } from '../../daemon/core/session.ts';
import type { Effect } from '../../daemon/core/step.ts';
import { controlOf } from '../../daemon/core/turn/control.ts';
import { openQuestion } from '../../daemon/core/turn/state.ts';
import type { Prompt } from '../../daemon/core/turn/turn.ts';
import { builtInTools } from '../../daemon/server/effects/offer.ts';
import { type Data, EVENTS, type Event, type EventType, type Fact } from '../../shared/events/index.ts';
import type { ModelFault } from '../../shared/events/model.ts';
import type { Setup } from '../../shared/events/session.ts';
import type { Parameter, Skill } from '../../shared/events/skill.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import { NO_USAGE } from '../../shared/usage.ts';
import { skillWith } from '../expansion/skill.ts';

export const SESSION = '00000000-0000-4000-8000-000000000000';
export const BYPASS = { permission_mode: 'bypassPermissions' } as const;
const PERSON = { user: 'ana', host: 'laptop' };
const hash = (text: string) => createHash('sha256').update(text).digest('hex');

type Answer = {
  text?: string;
  calls?: [string, Record<string, unknown>][];
  tokens?: number;
  cost?: number;
  stop?: 'cut_off' | 'refusal';
};
export type Scripted = string | Answer | { fault: ModelFault } | 'hang';
type Sending = TurnOptions & { uploads?: string[]; stdin?: string; seen?: number };

export const calls = (name: string, input: Record<string, unknown>): Answer => ({ calls: [[name, input]] });
export const bash = (command: string) => calls('Bash', { command });

export function skill(name: string, body: string, more: Partial<Skill> = {}): Skill {
  const sha256 = hash(body);
  const path = `/skills/${name}/SKILL.md`;
  return skillWith(body, { name, path, sha256, blob: sha256, description: `About ${name}.`, scope: 'user', ...more });
}

export function parameter(name: string, type: Parameter['type'] = 'string', more: Partial<Parameter> = {}): Parameter {
  return { name, type, description: '', choices: [], default: null, required: more.default === undefined, ...more };
}

export function flow(
  name: string,
  params: Parameter[],
  confirm: string | null = 'Sure?',
  more: Partial<Skill> = {},
): Skill {
  const body = `BODY of ${name}: ${params.map((one) => `${one.name}=$${one.name}`).join(' ')}`;
  return skill(name, body, { flow: { params, confirm, estimate: 30 }, ...more });
}

export const REPORT_PARAMS = [
  parameter('file', 'file'),
  parameter('goal'),
  parameter('format', 'enum', { choices: ['md', 'json'], default: 'md' }),
];

export class Scene {
  state = initialSession(SESSION);
  readonly events: Event[] = [];
  readonly requests: ModelRequest[] = [];
  /** The commands that really ran. */
  readonly ran: string[] = [];
  readonly skills = new Map<string, Skill>();
  readonly files = new Map(['v1.csv', 'v2.csv', 'v3.csv', 'my data.csv'].map((name) => [`/project/${name}`, name]));
  readonly script: Scripted[] = [];
  setup: Setup = {
    cwd: '/project',
    folders: {
      home: '/home',
      project: '/project',
      work: '/annal/work',
      outputs: '/annal/outputs',
      blobs: '/annal/blobs',
    },
    model: { provider: 'anthropic', api: 'messages', name: 'model', host: 'host', window: 100_000 },
    system: 'system',
    listing: '',
    listed: [],
    tools: builtInTools(),
    settings: { mode: 'default', allow: [], ask: [], deny: [] },
    warnings: [],
  };
  /** The version of the rules that the next prompt is prepared under. */
  rules: number = RULES_VERSION;
  #mark = 0;

  constructor(skills: Skill[]) {
    for (const one of skills) this.skills.set(one.name, one);
    this.input('session.created', { cwd: '/project', name: null });
  }

  replies(...replies: Scripted[]): this {
    this.script.push(...replies);
    return this;
  }

  /** Sends a prompt, and runs until the session waits for the user or for something that hangs. */
  when(text: string, { uploads = [], stdin, seen = this.state.seq, ...options }: Sending = {}): this {
    const file = (path: string) => ({ path, real_path: path, sha256: hash(this.files.get(path) ?? '') });
    const attachment = (path: string | null, content: string) => ({
      file: path ? file(path) : null,
      mention: null,
      parts: [{ type: 'text' as const, text: content }],
    });
    const attachments = [
      ...uploads.map((name) => attachment(`/project/${name}`, `contents of ${name}`)),
      ...(stdin ? [attachment(null, stdin)] : []),
    ];
    return this.happens('prompt.received', { ...PERSON, text, seen, rules: this.rules, options, attachments });
  }

  cancels(prompt: number | null = null): this {
    return this.happens('cancel.requested', { ...PERSON, prompt, cause: 'cancel' });
  }

  happens<T extends EventType>(type: T, data: Data<T>, actor: Fact['actor'] = 'user'): this {
    this.#mark = this.events.length;
    this.input(type, data, actor);
    return this.proceed();
  }

  proceed(): this {
    while (pending(this.state).some((effect) => this.#perform(effect)));
    return this;
  }

  input<T extends EventType>(type: T, data: Data<T>, actor: Fact['actor'] = 'daemon'): void {
    for (const event of decide(this.state, { type, actor, data } as Fact, '2026-01-01T00:00:00.000Z').events) {
      EVENTS[event.type].schema.parse(event.data);
      this.events.push(event);
      this.state = evolve(this.state, event);
    }
  }

  /** The files of the Read calls that are running. One whose name holds `slow` runs until `finishes`. */
  get reading(): unknown[] {
    return pending(this.state).flatMap((effect) => (effect.kind === 'run_tool' ? [effect.call.input.file_path] : []));
  }

  finishes(file: string): this {
    const effect = pending(this.state).find((one) => one.kind === 'run_tool' && one.call.input.file_path === file);
    if (effect?.kind !== 'run_tool') throw new Error(`${file} is not being read.`);
    const { id: call, name, context } = effect.call;
    const parts = [{ type: 'text' as const, text: `text of ${file}` }];
    return this.happens('tool.finished', { call, name, context, parts, error: false }, 'tool');
  }

  /** The payloads of one type since the last prompt or other happening. */
  fresh<T extends EventType>(type: T): Data<T>[] {
    return this.events.slice(this.#mark).flatMap((event) => (event.type === type ? [event.data as Data<T>] : []));
  }

  get report() {
    const last = this.events.findLast(({ type }) => type === 'turn.ended' || type === 'turn.paused');
    return last?.data as Data<'turn.ended'>;
  }

  get question() {
    return openQuestion(this.state.turns)?.asked;
  }

  get run() {
    const run = this.state.flow.runs.at(-1);
    if (!run) throw new Error('There is no run.');
    return run;
  }

  /** Such as `{ file: 'v1.csv from upload' }`. */
  get values() {
    const shown = Object.entries(this.run.params).map(([name, { value, source }]) => [
      name,
      `${String(value).replace('/project/', '')} from ${source}`,
    ]);
    return Object.fromEntries(shown);
  }

  /** The text of each message in the last request. */
  get sent(): string[] {
    return (this.requests.at(-1)?.messages ?? []).map((message) =>
      message.role === 'assistant' ? message.text : textWithoutImages(message.parts),
    );
  }

  #perform(effect: Effect): boolean {
    const { stopping } = effect;
    switch (effect.kind) {
      case 'prepare':
        this.#prepare(effect.prompt);
        break;
      case 'inspect_files': {
        const found = (path: string) =>
          this.files.has(path) ? { path, sha256: hash(this.files.get(path) ?? '') } : null;
        this.input('files.inspected', {
          files: effect.paths.map((typed) => ({
            typed,
            file: found(typed.startsWith('/') ? typed : `/project/${typed}`),
          })),
        });
        break;
      }
      case 'inspect_call':
      case 'inspect_skill':
        this.#inspect(effect.call);
        break;
      case 'run_tool': {
        const { id: call, name, context, input } = effect.call;
        const command = String(input.command ?? name);
        if ((command === 'hang' || String(input.file_path).includes('slow')) && !stopping) return false;
        this.ran.push(command);
        this.input(
          'tool.finished',
          { call, name, context, parts: [{ type: 'text', text: `output of ${command}` }], error: command === 'false' },
          'tool',
        );
        break;
      }
      case 'write_request': {
        const { request, purpose } = effect;
        this.requests.push(request);
        this.input('model.requested', {
          api: 'messages',
          extends: null,
          keep: 0,
          envelope: '',
          messages: [],
          sha256: null,
          context: request.context,
          purpose,
          model: request.model.name,
        });
        break;
      }
      case 'await_reply':
        if (this.script[0] === 'hang' && !stopping) return false;
        this.#reply(
          effect,
          stopping ? (this.script[0] === 'hang' ? this.script.shift() : 'hang') : this.script.shift(),
        );
        break;
      case 'await_deadline':
        return false;
      case 'set_work_aside':
        this.input('work.set_aside', { path: null });
        break;
      case 'inspect_outputs':
        this.input('outputs.inspected', { folders: [] });
        break;
      default:
        throw new Error(`The scene has no outcome for ${effect.kind}.`);
    }
    return true;
  }

  #prepare(prompt: Prompt): void {
    const words = prompt.text.trim().split(' ');
    const count = words.findIndex((word) => !word.startsWith('/') || !this.skills.has(word.slice(1)));
    const typed = words.slice(0, count < 0 ? undefined : count).map((word) => word.slice(1));
    const control = controlOf(this.state, prompt);
    const waiting =
      control === null || control === 'yes' || control === 'no'
        ? gatedRuns(this.state.flow).map((run) => run.skill.name)
        : [];
    if (JSON.stringify(this.setup) !== JSON.stringify(this.state.workspace.setup))
      this.input('setup.changed', this.setup);
    for (const name of typed.length > 0 ? typed : waiting) this.input('skill.loaded', this.skills.get(name) as Skill);
    this.input('prompt.prepared', {
      prompt: prompt.seq,
      rules: this.rules,
      skills: typed,
      arguments: words.slice(typed.length).join(' '),
      notices: [],
    });
  }

  #inspect({ id: call, name, context, input }: Extract<Effect, { kind: 'inspect_call' }>['call']): void {
    const [line, path] = [String(input.command), String(input.file_path)];
    const chosen = this.skills.get(String(input.skill));
    if (chosen) this.input('skill.loaded', chosen);
    const accesses: Record<string, Data<'tool.inspected'>['access'] | undefined> = {
      Bash: { kind: 'shell', line, commands: [line], unwrapped: [], writes: [], understood: true },
      Read: { kind: 'read', path, given: path, in_skill: false },
      Skill: chosen && { kind: 'skill', name: chosen.name },
    };
    this.input('tool.inspected', {
      call,
      name,
      context,
      access: accesses[name] ?? { kind: 'invalid', reason: 'unknown' },
    });
  }

  #reply(
    { request, context, purpose, runs }: Extract<Effect, { kind: 'await_reply' }>,
    scripted: Scripted = 'ok',
  ): void {
    const reply = typeof scripted === 'string' ? { text: scripted } : scripted;
    if (scripted === 'hang' || 'fault' in reply) {
      const fault = 'fault' in reply ? reply.fault : ({ cause: 'cancelled', message: 'cancelled' } as const);
      this.input('model.failed', { ...fault, request, context, text: 'half a reply' }, 'model');
      return;
    }
    const { text = '', calls: made = [], tokens = 0, cost = 0, stop = 'end' } = reply as Answer;
    const toolCalls = made.map(([name, input], index) => ({ id: `call-${request}-${index}`, name, input }));
    this.input(
      'model.responded',
      {
        text,
        calls: toolCalls,
        stop,
        usage: { ...NO_USAGE, input_tokens: tokens },
        request,
        context,
        purpose,
        cost_usd: cost,
        runs,
      },
      'model',
    );
  }
}

export const given = (...skills: Skill[]) => new Scene(skills);
