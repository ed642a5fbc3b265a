// `--input-format stream-json` for a host, such as the Agent SDK, that sends control messages among its prompts.
import { PassThrough } from 'node:stream';
import * as z from 'zod/mini';
import { messageOf, refusal } from '../../../shared/errors.ts';
import { clip } from '../../../shared/escape.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import { JsonObject, PermissionMode, Strings } from '../../../shared/events/values.ts';
import { isObject } from '../../../shared/json.ts';
import { emptyEnd } from '../../../shared/protocol/empty-end.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import type { Client } from '../../connection/client.ts';
import { printJson } from '../../terminal/output.ts';
import { keepUpload } from '../../uploads.ts';
import type { HostFlags } from '../arguments/sdk-flags.ts';
import { Spool } from '../stdin.ts';
import { type InputLine, nextPrompt, promptIn } from './input-lines.ts';
import { type Printer, printerFor } from './printer.ts';
import { HostedTurn, parsed } from './sdk-turn.ts';
import { streamJson } from './stream-json.ts';
import { endOfError, type PromptParams } from './turn.ts';

const KEEP_ALIVE_MS = 1000;
/** The SDK's mark for where a cached prefix ends. It is no part of the prompt. */
const CACHE_BOUNDARY = '__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__';
const MODELS = ['sonnet', 'opus', 'haiku', 'fable'];

const ControlRequest = z.object({ request_id: z.string(), request: z.looseObject({ subtype: z.string() }) });
const ControlResponse = z.object({ response: z.looseObject({ request_id: z.string() }) });

const Initialize = z.partial(
  z.object({
    subtype: z.string(),
    systemPrompt: Strings,
    appendSystemPrompt: z.string(),
    agents: z.record(z.string(), z.looseObject({ description: z.string() })),
    jsonSchema: JsonObject,
    mcpServers: JsonObject,
    settings: JsonObject,
    /** A subagent's text is always passed on. */
    forwardSubagentText: z.boolean(),
  }),
);

const WAYS_OUT: Record<string, string> = {
  hooks: 'Annal cannot call in-process hooks. Put them in the settings as commands, or use canUseTool.',
  plugins: 'Annal takes plugins only as flags. Leave out pluginDelivery.',
  sdkMcpServers: 'Annal cannot call in-process MCP servers. Serve them over stdio or HTTP.',
};

const Image = z.object({
  type: z.literal('image'),
  source: z.object({ media_type: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']), data: z.base64() }),
});
type Prompt = { text: string; images: z.infer<typeof Image>['source'][] };

const asksForSomething = (value: unknown): boolean =>
  isObject(value) ? Object.keys(value).length > 0 : value !== false && value !== null;

const unsupported = (what: string): Error => refusal(`Annal does not support ${what}. Leave it out.`);

function promptOf(line: InputLine): Prompt {
  const images: Prompt['images'] = [];
  const text = promptIn(line, (block) => {
    const { data } = Image.safeParse(block);
    if (data) images.push(data.source);
    return data !== undefined;
  });
  const fields = isObject(line.value) ? line.value : {};
  if (fields.client_composed) throw unsupported('the option verbatimPrompts');
  if (fields.shouldQuery === false) throw unsupported('shouldQuery: false in a message');
  if (fields.priority === 'now') throw unsupported('priority: "now" in a message');
  if (fields.pasted_content) throw unsupported('pasted_content in a message');
  return { text, images };
}

export class Host {
  session: string | null = null;
  readonly #client: Client;
  readonly #first: PromptParams;
  readonly #flags: HostFlags;
  /** For the next turn. */
  readonly #options: TurnOptions;
  /** Prompts that wait for their turn. Input that cannot be obeyed takes its place among them, and is the last. */
  readonly #queue = new PassThrough({ objectMode: true });
  #waiting = 0;
  #turn: HostedTurn | undefined;
  #defaultModel: string | undefined;
  #skills: string[] = [];
  #inputEnded = false;
  #spool: Spool | undefined;
  #images = 0;

  constructor(client: Client, first: PromptParams, flags: HostFlags) {
    if (flags.outputFormat !== 'stream-json') throw refusal('control messages need --output-format stream-json.');
    this.#client = client;
    this.#first = first;
    this.#flags = flags;
    this.#options = { ...first.options };
    this.#defaultModel = first.options?.model;
  }

  /** Runs a turn for each prompt, and returns the end that the process is to exit with. */
  async serve(opening: InputLine, rest: AsyncIterable<InputLine>): Promise<TurnEnd> {
    let last = emptyEnd(0, '', { session_id: null });
    let signalled = false;
    process.once('SIGINT', () => {
      signalled = true;
    });
    void this.#read(opening, rest);
    try {
      for await (const next of this.#queue) {
        if (next instanceof Error) throw next;
        this.#waiting--;
        last = await this.#run(next);
        if (signalled) break;
      }
    } catch (error) {
      last = endOfError(error, this.session);
      this.#printer().end(last);
    }
    // The SDK takes any other exit for a crash, and a flow's question is none.
    return last.exit === 3 ? { ...last, exit: 0 } : last;
  }

  async #read(opening: InputLine, rest: AsyncIterable<InputLine>): Promise<void> {
    try {
      await this.#take(opening);
      for await (const line of rest) await this.#take(line);
    } catch (error) {
      this.#queue.write(error instanceof Error ? error : refusal(messageOf(error)));
    }
    this.#queue.end();
    this.#inputEnded = true;
    this.#turn?.hostFellSilent();
    // A host may close our input and read on. Only a write shows that it has gone, and then ends this process.
    setInterval(() => printJson({ type: 'keep_alive' }), KEEP_ALIVE_MS);
  }

  async #take(line: InputLine): Promise<void> {
    const type = isObject(line.value) && line.value.type;
    const where = `line ${line.number} of standard input`;
    // Control requests are answered at once, so there is none to take back.
    if (type === 'keep_alive' || type === 'control_cancel_request') return;
    if (type === 'control_response') {
      const { response } = parsed(ControlResponse, line.value, where);
      this.#turn?.hear(response.request_id, response);
    } else if (type === 'control_request') {
      const { request_id, request } = parsed(ControlRequest, line.value, where);
      const respond = (response: object): void =>
        printJson({ type: 'control_response', response: { ...response, request_id } });
      const done = this.#obey(request);
      const responded = done.then(
        (response) => respond({ subtype: 'success', response }),
        (error: unknown) => respond({ subtype: 'error', error: messageOf(error) }),
      );
      // The SDK sends its prompt without waiting for this, and it must not run without the hooks that were to guard it.
      if (request.subtype === 'initialize') await responded.then(() => done);
    } else {
      this.#queue.write(promptOf(line));
      this.#waiting++;
    }
  }

  async #obey(request: z.infer<typeof ControlRequest>['request']): Promise<object> {
    const { subtype } = request;
    if (subtype === 'initialize') return this.#initialize(request);
    if (subtype === 'interrupt') {
      if (request.cancel_queued && this.#waiting > 0) throw unsupported('cancel_queued');
      // A prompt that came in the same read has yet to leave the queue.
      await new Promise(setImmediate);
      this.#turn?.stop();
    } else if (subtype === 'set_permission_mode') {
      await this.#setMode(parsed(PermissionMode, request.mode, 'the permission mode'));
    } else if (subtype === 'set_model') {
      const model = parsed(z.nullish(z.string().check(z.minLength(1))), request.model, 'the model');
      this.#options.model = model && model !== 'default' ? model : this.#defaultModel;
    } else {
      throw refusal(`Annal does not support the control request "${clip(subtype)}".`);
    }
    return {};
  }

  async #initialize(request: JsonObject): Promise<object> {
    const [other] = Object.keys(request).filter((key) => !(key in Initialize.shape) && asksForSomething(request[key]));
    if (other) throw WAYS_OUT[other] ? refusal(WAYS_OUT[other]) : unsupported(`the option ${clip(other)}`);
    if (process.env.CLAUDE_CODE_QUESTION_PREVIEW_FORMAT) throw unsupported('the option toolConfig');
    if (process.env.CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING === 'true')
      throw refusal('Annal does not support enableFileCheckpointing. Leave it out, and use annal undo.');
    const { systemPrompt, appendSystemPrompt, agents, jsonSchema, mcpServers, settings } = parsed(
      Initialize,
      request,
      'initialize',
    );
    const options = this.#options;
    // A program that gives no system prompt sends an empty one.
    const system = systemPrompt?.filter((part) => part && part !== CACHE_BOUNDARY).join('\n\n');
    if (system) options.system_prompt = system;
    if (appendSystemPrompt) options.append_system_prompt = appendSystemPrompt;
    if (agents) options.agents = { ...options.agents, ...agents };
    if (jsonSchema) options.json_schema = jsonSchema;
    if (mcpServers) options.mcp_config = [...(this.#first.options?.mcp_config ?? []), JSON.stringify({ mcpServers })];
    if (settings) options.settings = JSON.stringify(settings);

    const skills = await this.#client.request('skills', {
      plugin_dirs: options.plugin_dirs,
      settings: options.settings,
    });
    this.#skills = skills.map(({ name }) => name);
    return {
      commands: skills.map(({ name, description }) => ({ name, description, argumentHint: '' })),
      agents: Object.entries(agents ?? {}).map(([name, { description }]) => ({ name, description })),
      models: MODELS.map((value) => ({ value, displayName: value, description: '' })),
      account: {},
      output_style: 'default',
      available_output_styles: ['default'],
      ...(settings && { settings_applied: true }),
      ...(mcpServers && { mcp_servers_applied: true }),
    };
  }

  async #setMode(mode: PermissionMode): Promise<void> {
    const mayBypass = this.#flags.allowDangerouslySkipPermissions || this.#first.options?.permission_mode === mode;
    if (mode === 'bypassPermissions' && !mayBypass)
      throw refusal('changing to bypassPermissions needs the option allowDangerouslySkipPermissions.');
    this.#options.permission_mode = mode;
    await this.#turn?.setMode(mode);
  }

  async #run({ text, images }: Prompt): Promise<TurnEnd> {
    const params = nextPrompt({ ...this.#first, options: this.#options }, this.session);
    const files = [...(params.files ?? []), ...images.map((image) => this.#saved(image))];
    const { permissionPromptTool, permissionPrompts } = this.#flags;
    const printer = this.#printer();
    this.#turn = new HostedTurn(
      this.#client,
      { ...params, files },
      {
        answers: permissionPromptTool !== undefined && permissionPrompts !== 'none',
        setMode: (mode) => this.#setMode(mode),
      },
    );
    if (this.#inputEnded) this.#turn.hostFellSilent();
    const end = await this.#turn.run(text, {
      end: printer.end,
      item: (item) => {
        if (item.kind === 'accepted' && !params.options?.model) this.#defaultModel ??= item.model;
        // A plan that begins or is approved sets the mode of later turns too.
        if (item.kind === 'event' && item.event.type === 'mode.changed' && item.event.data.by === null)
          this.#options.permission_mode = item.event.data.mode;
        printer.item(item);
      },
    });
    this.#turn = undefined;
    this.session ??= end.result.session_id;
    return end;
  }

  /** The daemon attaches files, so an image becomes one. A session that is not kept leaves none behind. */
  #saved({ media_type, data }: Prompt['images'][number]): string {
    const name = `image-${++this.#images}.${media_type.slice('image/'.length)}`;
    const bytes = Buffer.from(data, 'base64');
    if (!this.#options.ephemeral) return keepUpload(this.#client.place.env, name, bytes);
    this.#spool ??= new Spool();
    return this.#spool.add(name, bytes);
  }

  /** The lines that a script gets, with the fields that the SDK reads. */
  #printer(): Printer {
    const lines = streamJson(this.#flags.includePartialMessages ?? false, (tools) => {
      const servers = new Set(tools.flatMap((tool) => /^mcp__(.+?)__/.exec(tool)?.[1] ?? []));
      return {
        permissionMode: this.#options.permission_mode,
        slash_commands: this.#skills,
        skills: this.#skills,
        mcp_servers: [...servers].map((name) => ({ name, status: 'connected' })),
      };
    });
    return printerFor(this.#flags, {
      item: lines.item,
      end(end) {
        const { error, reply, result } = end;
        const asked = result.question && { result: [reply, result.question.text].filter(Boolean).join('\n\n') };
        const failed = result.subtype.startsWith('error') && { is_error: true, errors: [error ?? 'cancelled.'] };
        lines.end({ ...end, result: { ...result, ...asked, ...failed } });
      },
    });
  }
}
