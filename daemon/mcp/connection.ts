import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport, StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode, McpError, ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod/mini';
import { failure, messageOf } from '../../shared/errors.ts';
import { JsonObject } from '../../shared/events/values.ts';
import { VERSION } from '../../shared/installation.ts';
import { DATA_BYTES } from '../../shared/limits.ts';
import { fetchBy } from '../models/http/fetch.ts';
import { loose } from '../models/loose.ts';
import type { Launch } from './config.ts';
import { CallResult, type McpResult, resultOf } from './result.ts';
import type { ListedTool } from './specs.ts';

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
const STDERR_CHARACTERS = 2000;

/** The server no longer knows this connection, as after its restart, and so did not run the call. */
export class SessionExpired extends Error {}

/** One life of one server: from its start until it dies or is closed. */
export class Connection {
  readonly #client = new Client({ name: 'annal', version: VERSION });
  readonly #opened: Promise<void>;
  #tools: Promise<ListedTool[]> | undefined;
  #stderr = '';
  #closed = false;
  #calls = 0;

  constructor(launch: Launch, startMs: number) {
    this.#client.onclose = () => {
      this.#closed = true;
    };
    this.#client.setNotificationHandler(ToolListChangedNotificationSchema, () => {
      this.#tools = undefined;
    });
    const transport = transportFor(launch, (text) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARACTERS);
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
      throw new SessionExpired(error.message);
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
      for (const tool of page.tools) byName.set(tool.name, tool);
      if (!page.nextCursor || page.nextCursor === cursor) break;
      cursor = page.nextCursor;
    }
    return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  #explained(error: unknown): Error {
    const code = error instanceof McpError ? error.code : undefined;
    if (code === ErrorCode.RequestTimeout) return failure('it did not answer in time');
    if (code !== ErrorCode.ConnectionClosed) return failure(messageOf(error).replace(/\s+/g, ' '));
    const lines = this.#stderr.trim().split('\n');
    const said = lines.findLast((line) => /error/i.test(line)) ?? lines.at(-1);
    return failure(said ? `it exited, saying: ${said.trim()}` : 'it exited');
  }
}

function transportFor(launch: Launch, onStderr: (text: string) => void): Transport {
  if (launch.type === 'http') {
    const { url, headers, route } = launch;
    return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers }, fetch: fetchBy(route) });
  }
  const { command, args, env, cwd } = launch;
  const transport = new StdioClientTransport({ command, args, env, cwd, stderr: 'pipe', maxBufferSize: DATA_BYTES });
  transport.stderr?.on('data', (chunk) => onStderr(String(chunk)));
  return transport;
}
