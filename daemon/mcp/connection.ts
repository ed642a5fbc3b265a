import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode, McpError, ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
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
import type { ListedTool } from './specs.ts';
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

const MAX_PAGES = 100;
/** How much is kept of what a server says on stderr, or in an error. */
const SAID_CHARACTERS = 2000;

/** The server no longer knows this connection, as after its restart, and so did not run the call. */
export class SessionExpired extends Error {}

/** One life of one server: from its start until it dies or is closed. */
export class Connection {
  readonly #client = new Client({ name: 'annal', version: VERSION });
  readonly #opened: Promise<void>;
  #tools: Promise<ListedTool[]> | undefined;
  #stderr = '';
  #closed = false;
  #sentTooMuch = false;
  #calls = 0;

  constructor(launch: Launch, startMs: number) {
    this.#client.onclose = () => {
      this.#closed = true;
    };
    this.#client.setNotificationHandler(ToolListChangedNotificationSchema, () => {
      this.#tools = undefined;
    });
    const transport = transportFor(launch, {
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
    this.#opened = this.#client.connect(transport, { timeout: startMs });
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  /** The same promise until the server says that its tools have changed. */
  tools(): Promise<ListedTool[]> {
    this.#tools ??= this.#list().catch((error: unknown) => {
      void this.close();
      throw this.#explained(error);
    });
    return this.#tools;
  }

  /** Only once `tools` has resolved. A server that reports progress is given `timeout` ms anew each time. */
  async call(name: string, input: JsonObject, signal: AbortSignal, timeout: number): Promise<McpResult> {
    // The SDK never removes its listener, so it gets a signal of its own.
    const options = {
      signal: AbortSignal.any([signal]),
      timeout,
      resetTimeoutOnProgress: true,
      onprogress: (): void => {},
    };
    this.#calls++;
    try {
      const params = { name, arguments: input };
      return resultOf(await this.#client.request({ method: 'tools/call', params }, CallResult, options));
    } catch (error) {
      const expired = error instanceof StreamableHTTPError && (error.code === 404 || error.code === 400);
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
    await this.#client.close().catch(() => {});
  }

  async #list(): Promise<ListedTool[]> {
    await this.#opened;
    if (!this.#client.getServerCapabilities()?.tools) return [];
    const byName = new Map<string, ListedTool>();
    let cursor: string | undefined;
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = await this.#client.request({ method: 'tools/list', params: cursor ? { cursor } : {} }, ToolPage);
      if (page.tools.some(({ inputSchema }) => nestsDeeper(inputSchema, NESTING)))
        throw failure(`it sent a schema past the limit of ${NESTING} levels of nesting`);
      for (const tool of page.tools) byName.set(tool.name, tool);
      if (!page.nextCursor || page.nextCursor === cursor) break;
      cursor = page.nextCursor;
    }
    return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  #explained(error: unknown): Error {
    if (this.#sentTooMuch) return failure(`it sent a message past the limit of ${MCP_MESSAGE_BYTES / MB} MB`);
    const code = error instanceof McpError ? error.code : undefined;
    if (code === ErrorCode.RequestTimeout) return failure('it did not answer in time');
    if (code !== ErrorCode.ConnectionClosed) return failure(oneLine(messageOf(error)));
    const lines = this.#stderr.trim().split('\n');
    const said = lines.findLast((line) => /error/i.test(line)) ?? lines.at(-1);
    return failure(said ? `it exited, saying: ${said.trim()}` : 'it exited');
  }
}

function oneLine(text: string): string {
  const start = text.slice(0, SAID_CHARACTERS).replace(/\s+/g, ' ');
  return text.length > SAID_CHARACTERS ? `${start.slice(0, start.lastIndexOf(' ') + 1)}…` : start;
}

function transportFor(launch: Launch, observer: Observer): Transport {
  return launch.type === 'stdio' ? new StdioTransport(launch, observer) : httpTransport(launch, observer.onTooLarge);
}
