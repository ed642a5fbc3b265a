import {
  Client,
  type ClientOptions,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
} from '@modelcontextprotocol/client';
import * as z from 'zod/mini';
import { failure, messageOf } from '../../shared/errors.ts';
import { JsonObject } from '../../shared/events/values.ts';
import { VERSION } from '../../shared/installation.ts';
import { nestsDeeper } from '../../shared/json.ts';
import { MB, MCP_MESSAGE_BYTES, NESTING } from '../../shared/limits.ts';
import { loose } from '../models/loose.ts';
import type { Launch } from './config.ts';
import { httpTransport } from './http.ts';
import { CallResult, type McpResult, resultOf } from './result.ts';
import type { ListedTool, Listing } from './specs.ts';
import { type Observer, StdioTransport } from './stdio.ts';

/** Looser than the SDK's, with which one odd schema would cost all of a server's tools. */
const ToolPage = z.object({
  tools: z.array(
    z.object({
      name: z.string(),
      description: loose(z.string()),
      inputSchema: loose(JsonObject),
      annotations: loose(z.object({ readOnlyHint: loose(z.boolean()) })),
    }),
  ),
  nextCursor: loose(z.string()),
});

const REVISION = '2026-07-28';
const MAX_PAGES = 100;
const INSTRUCTION_CHARACTERS = 2048;
/** How much is kept of what a server says on stderr, or in an error. */
const SAID_CHARACTERS = 2000;

/** The server no longer knows this connection, as after its restart, and so did not run the call. */
export class SessionExpired extends Error {}

/** One life of one server: from its start until it dies or is closed. */
export class Connection {
  readonly #launch: Launch;
  readonly #opened: Promise<Client>;
  #transport: Transport | undefined;
  #listing: Promise<Listing> | undefined;
  #stderr = '';
  #closed = false;
  #sentTooMuch = false;
  #calls = 0;

  constructor(launch: Launch, startMs: number) {
    this.#launch = launch;
    this.#opened = this.#open(startMs);
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  /** The same promise until the server says that its tools have changed. */
  listing(): Promise<Listing> {
    this.#listing ??= this.#list().catch((error: unknown) => {
      void this.close();
      throw this.#explained(error);
    });
    return this.#listing;
  }

  /** A server that reports progress is given `timeout` ms anew each time. */
  async call(tool: ListedTool, input: JsonObject, signal: AbortSignal, timeout: number): Promise<McpResult> {
    // The SDK never removes its listener, so it gets a signal of its own.
    const options = {
      signal: AbortSignal.any([signal]),
      timeout,
      resetTimeoutOnProgress: true,
      onprogress: (): void => {},
    };
    this.#calls++;
    try {
      return resultOf(await callTool(await this.#opened, tool, input, options));
    } catch (error) {
      const expired = isTurnedAway(error);
      if (!expired) throw this.#explained(error);
      this.#closed = true;
      throw new SessionExpired(oneLine(error.message));
    } finally {
      // Closing sooner would fail the calls beside this one, which are about to learn that they may be sent again.
      if (--this.#calls === 0 && this.#closed) void this.close();
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#transport?.close().catch(() => {});
  }

  /**
   * The handshake of the earlier revisions comes first, since some of their servers exit or fall silent at any other
   * opening. A server that has only the current revision answers it with an error.
   */
  async #open(timeout: number): Promise<Client> {
    const onChanged = (): void => {
      this.#listing = undefined;
    };
    try {
      const client = await this.#connect({}, timeout);
      client.setNotificationHandler('notifications/tools/list_changed', onChanged);
      return client;
    } catch (refused) {
      if (!(refused instanceof ProtocolError || isTurnedAway(refused))) throw refused;
      await this.#transport?.close();
      if (this.#closed) throw refused;
      const listChanged = { tools: { autoRefresh: false, debounceMs: 0, onChanged } };
      const client = await this.#connect(
        { versionNegotiation: { mode: { pin: REVISION } }, listChanged },
        timeout,
      ).catch(() => Promise.reject(refused));
      // No change would be heard of from here on, so the next use connects anew.
      void client.autoOpenedSubscription?.closed.then(() => {
        this.#closed = true;
        if (this.#calls === 0) void this.close();
      });
      return client;
    }
  }

  async #connect(options: ClientOptions, timeout: number): Promise<Client> {
    const client = new Client({ name: 'annal', version: VERSION }, options);
    this.#transport = transportFor(this.#launch, {
      onStderr: (text) => {
        const said = this.#stderr + text;
        // Cut between words, since part of a credential would slip past the mask.
        this.#stderr = said.length > SAID_CHARACTERS ? said.slice(-SAID_CHARACTERS).replace(/^\S+/, '') : said;
      },
      onTooLarge: () => {
        this.#sentTooMuch = true;
        void this.close();
      },
    });
    await client.connect(this.#transport, { timeout });
    client.onclose = (): void => {
      this.#closed = true;
    };
    return client;
  }

  async #list(): Promise<Listing> {
    const client = await this.#opened;
    const instructions = shortened(client.getInstructions()?.trim() ?? '', INSTRUCTION_CHARACTERS);
    if (!client.getServerCapabilities()?.tools) return { tools: [], instructions };
    const byName = new Map<string, ListedTool>();
    let cursor: string | undefined;
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = await client.request({ method: 'tools/list', params: cursor ? { cursor } : {} }, ToolPage);
      if (page.tools.some(({ inputSchema }) => nestsDeeper(inputSchema, NESTING)))
        throw failure(`it sent a schema past the limit of ${NESTING} levels of nesting`);
      for (const tool of page.tools) byName.set(tool.name, tool);
      if (!page.nextCursor || page.nextCursor === cursor) break;
      cursor = page.nextCursor;
    }
    return { tools: [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), instructions };
  }

  #explained(error: unknown): Error {
    if (this.#sentTooMuch) return failure(`it sent a message past the limit of ${MCP_MESSAGE_BYTES / MB} MB`);
    const code = error instanceof SdkError ? error.code : undefined;
    if (code === SdkErrorCode.RequestTimeout) return failure('it did not answer in time');
    if (code !== SdkErrorCode.ConnectionClosed) return failure(oneLine(messageOf(error)));
    const lines = this.#stderr.trim().split('\n');
    const said = lines.findLast((line) => /error/i.test(line)) ?? lines.at(-1);
    return failure(said ? `it exited, saying: ${said.trim()}` : 'it exited');
  }
}

const isTurnedAway = (error: unknown): error is SdkHttpError =>
  error instanceof SdkHttpError && (error.status === 404 || error.status === 400);

async function callTool(
  client: Client,
  { name, inputSchema }: ListedTool,
  input: JsonObject,
  options: RequestOptions,
): Promise<z.infer<typeof CallResult>> {
  const params = { name, arguments: input };
  if (client.getProtocolEra() !== 'modern')
    return client.request({ method: 'tools/call', params }, CallResult, options);
  // It is stricter about results, but sends the headers that a schema may ask for in this revision.
  const toolDefinition = { name, inputSchema: { ...inputSchema, type: 'object' as const } };
  return CallResult.parse(await client.callTool(params, { ...options, toolDefinition }));
}

/** It cuts no word of ASCII, since part of a credential would slip past the mask. */
function shortened(text: string, length: number): string {
  if (text.length <= length) return text.toWellFormed();
  return `${text.slice(0, length).replace(/(?<![!-~])[!-~]+$/, '')}…`.toWellFormed();
}

const oneLine = (text: string): string => shortened(text, SAID_CHARACTERS).replace(/\s+/g, ' ');

function transportFor(launch: Launch, observer: Observer): Transport {
  return launch.type === 'stdio' ? new StdioTransport(launch, observer) : httpTransport(launch, observer.onTooLarge);
}
