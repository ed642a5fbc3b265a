// One turn for an Agent SDK host, whose questions go to it as `can_use_tool`.
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { failure, messageOf, refusal } from '../../../shared/errors.ts';
import type { LoggedEvent } from '../../../shared/events/index.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import { JsonObject, PermissionMode, Strings } from '../../../shared/events/values.ts';
import type { Item, TypedAnswer } from '../../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import { type Accepted, cancelPrompt } from '../../connection/cancelling.ts';
import { Client, newCommandId } from '../../connection/client.ts';
import { printJson } from '../../terminal/output.ts';
import type { Printer } from './printer.ts';
import { type PromptParams, watchTurn } from './turn.ts';

const LONGEST_REASON = 10_000;
const NOBODY = 'Nobody can be asked in this session.';
const SILENT = 'the turn has a question, but standard input is closed. Keep the prompts open until their last result.';

const Decision = z.discriminatedUnion('behavior', [
  z.object({
    behavior: z.literal('allow'),
    updatedInput: z.optional(JsonObject),
    updatedPermissions: z.optional(z.array(z.unknown())),
  }),
  z.object({ behavior: z.literal('deny'), message: z.optional(z.string()), interrupt: z.optional(z.boolean()) }),
]);

const Update = z.discriminatedUnion('type', [
  z.object({ type: z.literal('setMode'), mode: PermissionMode, destination: z.literal('session') }),
  z.object({
    type: z.literal('addRules'),
    rules: z.array(z.object({ toolName: z.string(), ruleContent: z.optional(z.string()) })),
    behavior: z.literal('allow'),
    destination: z.enum(['session', 'localSettings']),
  }),
]);

/** By the text of each part of an `ask`. */
const Answers = z.optional(z.record(z.string(), z.union([z.string(), Strings])));

/** A question that pauses a turn, and the call that it stands for. */
type Pause = { question: Question; name: string; input: JsonObject };

type Host = { answers: boolean; setMode(mode: PermissionMode): Promise<void> };

export function parsed<T>(schema: z.ZodMiniType<T>, value: unknown, what: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [issue] = error.issues;
  const choices = issue?.code === 'invalid_value' ? ` Give one of ${issue.values.join(', ')}.` : '';
  throw refusal(`${what} is not valid${issue?.path.length ? ` at ${issue.path.join('.')}` : ''}.${choices}`);
}

function pauseOf(question: Question): Pause | undefined {
  if (question.kind === 'permission') return { question, ...question.tool };
  if (question.kind === 'plan') return { question, name: 'ExitPlanMode', input: { plan: question.plan } };
  if (question.kind === 'ask') return { question, name: 'AskUserQuestion', input: { questions: question.questions } };
  return undefined;
}

const rulesOf = (question: Question): string[] => (question.kind === 'permission' ? question.rules : []);

function suggestionsFor(question: Question): z.infer<typeof Update>[] {
  const rules = rulesOf(question).map((rule) => {
    const [, toolName = rule, ruleContent] = /^([^(]+)\((.*)\)$/s.exec(rule) ?? [];
    return { toolName, ruleContent };
  });
  return rules.length > 0 ? [{ type: 'addRules', rules, behavior: 'allow', destination: 'session' }] : [];
}

function denial(question: Question, message = ''): TypedAnswer {
  const reason = message.slice(0, LONGEST_REASON);
  if (question.kind !== 'ask') return { yes: false, reason };
  return { choices: question.questions.map(() => [`(declined) ${reason}`]) };
}

function consent({ question, name, input }: Pause, updated: JsonObject = {}): TypedAnswer {
  const { answers, ...rest } = updated;
  const given = question.kind === 'ask' ? rest : updated;
  if (Object.keys(given).length > 0 && !isDeepStrictEqual(given, input))
    throw refusal(
      `canUseTool changed the input of ${name}, and Annal runs only the call that it recorded. Deny it with a message.`,
    );
  if (question.kind !== 'ask') return { yes: true };
  const chosen = new Map(Object.entries(parsed(Answers, answers, 'updatedInput.answers') ?? {}));
  return { choices: question.questions.map((part) => [chosen.get(part.question) ?? []].flat()) };
}

function grantsIn(updates: unknown[], question: Question): Pick<TurnOptions, 'remember' | 'permission_mode'> {
  const grants: ReturnType<typeof grantsIn> = {};
  for (const { data } of updates.map((update) => Update.safeParse(update))) {
    const rules =
      data?.type === 'addRules' &&
      data.rules.map(({ toolName, ruleContent }) => (ruleContent ? `${toolName}(${ruleContent})` : toolName));
    if (data?.type === 'setMode') grants.permission_mode = data.mode;
    else if (rules && isDeepStrictEqual(new Set(rules), new Set(rulesOf(question))))
      grants.remember = data.destination === 'session' ? 'session' : 'project';
    else
      throw refusal(
        'updatedPermissions may hold only the suggested rules, for session or localSettings, and setMode for session.',
      );
  }
  return grants;
}

/**
 * The prompt is sent with `wait`, so one request lasts through every pause: the daemon follows an answer from anywhere,
 * and cancels the turn whenever this process goes.
 */
export class HostedTurn {
  readonly #client: Client;
  readonly #params: PromptParams;
  readonly #host: Host;
  /** Those that answers are sent with. */
  readonly #options: TurnOptions;
  /** Calls that have no result yet. A question does not name its own. */
  readonly #calls = new Map<string, { name: string; input: unknown; agent: string | undefined }>();
  /** The turn's latest prompt: the first, or an answer. */
  #accepted: Accepted | undefined;
  /** What the host has been asked, and has not answered. */
  #asked: Pause | undefined;
  #onStart = (): void => {};
  readonly #started = new Promise<void>((resolve) => {
    this.#onStart = resolve;
  });
  #stopped: { error: string | undefined } | undefined;
  #isSilent = false;
  #isAtQuestion = false;

  constructor(client: Client, params: PromptParams, host: Host) {
    this.#client = client;
    this.#params = params;
    this.#host = host;
    this.#options = { ...params.options, ephemeral: undefined, wait: undefined };
  }

  async run(text: string, printer: Printer): Promise<TurnEnd> {
    const began = Date.now();
    // Only closing its connection ends a request that waits.
    const own = new Client(this.#client.place);
    const send = async (via: Client, onItem: (item: Item) => void): Promise<TurnEnd | null> => {
      const end = await this.#send(via, text, onItem);
      if (!end) return null;
      const error = this.#stopped?.error;
      const result = { ...end.result, duration_ms: Date.now() - began };
      if (error === undefined || end.exit !== 130) return { ...end, result };
      return { ...end, exit: 1, error, result: { ...result, result: error } };
    };
    return watchTurn(
      own,
      send,
      {
        item: (item) => {
          if (this.#isForHost(item)) printer.item(item);
          this.#follow(item);
        },
        end: (end) => {
          this.#withdraw();
          this.#onStart();
          own.close();
          printer.end(end);
        },
      },
      { cancel_on_exit: true },
    );
  }

  /** With `error`, that is what the turn fails with. */
  stop(error?: string): void {
    this.#stopped ??= { error };
    this.#withdraw();
    if (this.#accepted) void cancelPrompt(this.#client, this.#accepted);
  }

  async setMode(mode: PermissionMode): Promise<void> {
    this.#options.permission_mode = mode;
    await this.#started;
    const session = this.#accepted?.session_id;
    if (session) await this.#client.request('mode', { command: newCommandId(), session, mode });
  }

  hostFellSilent(): void {
    this.#isSilent = true;
    if (this.#asked) this.stop(SILENT);
  }

  /** The host's response to a `can_use_tool`. One to a question that was withdrawn comes too late to matter. */
  hear(id: string, response: JsonObject): void {
    const pause = this.#asked;
    if (pause?.question.id !== id) return;
    this.#asked = undefined;
    this.#decide(pause, response).catch((error: unknown) => this.stop(messageOf(error)));
  }

  #send(via: Client, text: string, onItem: (item: Item) => void): Promise<TurnEnd | null> {
    const { options } = this.#params;
    const params = { ...this.#params, options: { ...options, wait: true }, cancel_on_exit: true };
    return new Promise((resolve, reject) => {
      const take = (item: Item): void => {
        onItem(item);
        if (item.kind !== 'event' || item.event.type !== 'turn.ended' || !this.#accepted) return;
        // A flow's question ends the turn, and the host's next prompt answers it.
        if (item.event.data.outcome === 'waiting' && !options?.wait)
          via.request('attach', { session: this.#accepted.session_id, after: item.event.seq }).then(resolve, reject);
      };
      via.request('prompt', { ...params, command: newCommandId(), text }, take).then(resolve, reject);
    });
  }

  /** The host sees one turn, and did not ask to be told how a terminal could answer. */
  #isForHost({ kind }: Item): boolean {
    if (kind === 'notice') return !this.#isAtQuestion || Boolean(this.#params.options?.wait);
    return kind !== 'accepted' || !this.#accepted;
  }

  #follow(item: Item): void {
    if (item.kind === 'accepted') {
      this.#isAtQuestion = false;
      this.#accepted = item;
      if (this.#stopped) this.stop();
    }
    if (item.kind === 'subagent') this.#trackCalls(item.event, item.session_id);
    if (item.kind !== 'event') return;
    const { event } = item;
    this.#trackCalls(event, undefined);
    if (event.type === 'turn.started' || event.type === 'turn.resumed') this.#onStart();
    if (event.type === 'question.answered' || event.type === 'question.closed') this.#withdraw();
    if (event.type === 'question.asked') this.#isAtQuestion = true;
    const pause = event.type === 'question.asked' && !this.#stopped && pauseOf(event.data);
    if (pause) this.#ask(pause);
  }

  #trackCalls({ type, data }: LoggedEvent, agent: string | undefined): void {
    if (type === 'model.responded') for (const call of data.calls) this.#calls.set(call.id, { ...call, agent });
    if (type === 'tool.finished' || type === 'tool.refused') this.#calls.delete(data.call);
  }

  #ask(pause: Pause): void {
    const { question, name } = pause;
    if (!this.#host.answers) {
      if (this.#params.options?.wait) return;
      this.#answer(question, denial(question, NOBODY)).catch((error: unknown) => this.stop(messageOf(error)));
      return;
    }
    if (this.#isSilent) {
      this.stop(SILENT);
      return;
    }
    const named = [...this.#calls].filter(([, call]) => call.name === name);
    const [id, call] =
      named.find(([, { input, agent }]) => agent === question.agent && isDeepStrictEqual(input, pause.input)) ??
      named[0] ??
      [];
    // The model's own questions have fields, such as `header`, that Annal's record of them lacks.
    const isOwn = question.kind === 'ask' && call?.agent === question.agent;
    const input = (isOwn && JsonObject.safeParse(call?.input).data) || pause.input;
    this.#asked = { ...pause, input };
    const request = {
      subtype: 'can_use_tool',
      tool_name: name,
      input,
      tool_use_id: id ?? question.id,
      agent_id: question.agent,
      title: question.text,
      permission_suggestions: suggestionsFor(question),
    };
    printJson({ type: 'control_request', request_id: question.id, request });
  }

  #withdraw(): void {
    if (this.#asked) printJson({ type: 'control_cancel_request', request_id: this.#asked.question.id });
    this.#asked = undefined;
  }

  async #decide(pause: Pause, response: JsonObject): Promise<void> {
    if (response.subtype !== 'success') throw failure(`canUseTool failed: ${response.error}`);
    const { question } = pause;
    const decision = parsed(Decision, response.response, "canUseTool's answer");
    if (decision.behavior === 'deny')
      return decision.interrupt ? this.stop() : this.#answer(question, denial(question, decision.message));
    const answer = consent(pause, decision.updatedInput);
    const { remember, permission_mode: mode } = grantsIn(decision.updatedPermissions ?? [], question);
    if (mode) await this.#host.setMode(mode);
    await this.#answer(question, answer, remember);
  }

  async #answer({ id }: Question, answer: TypedAnswer, remember?: TurnOptions['remember']): Promise<void> {
    const params = { command: newCommandId(), question: id, answer, options: { ...this.#options, remember } };
    const error = await this.#client
      .request('answer', { ...params, cancel_on_exit: true })
      .then((end) => end?.error, messageOf);
    if (!error) return;
    // Where the question is no longer open, it was answered, here or elsewhere, and the turn reports the rest.
    const open = await this.#client.request('inbox', { question: id }).catch(() => []);
    if (open.length > 0) throw failure(error);
  }
}
