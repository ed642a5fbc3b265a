import { existsSync } from 'node:fs';
import { messageOf } from '../../shared/errors.ts';
import type { ToolSpec } from '../../shared/events/session.ts';
import type { Target } from '../../shared/events/tool.ts';
import type { JsonObject } from '../../shared/events/values.ts';
import { sha256 } from '../files/hash.ts';
import { duration } from '../models/variables.ts';
import { type Launch, type McpSources, projectFile, readServers } from './config.ts';
import { errorResult, type McpResult } from './result.ts';
import { type ListedTool, specOf } from './specs.ts';
import type { Patience, WarmServer } from './warm-server.ts';

/** The MCP tools of one turn. `call` never throws. */
export type McpTools = {
  specs: ToolSpec[];
  warnings: string[];
  /** The server behind a tool, as a yes to a call covers it. */
  serverOf(name: string): Target[];
  call(name: string, input: JsonObject, signal: AbortSignal): Promise<McpResult>;
};

type Served = { spec: ToolSpec; server: string; launch: Launch; tool: string };

const IDLE_MS = 10 * 60_000;

/** The daemon's running servers. Clients share one only if each would start it in just the same way. */
export class McpServers {
  readonly #running = new Map<string, WarmServer>();
  readonly #idleMs: number;

  constructor(idleMs = IDLE_MS) {
    this.#idleMs = idleMs;
  }

  async connect(sources: McpSources): Promise<McpTools> {
    if (sources.configs.length === 0 && !existsSync(projectFile(sources.project))) {
      return { specs: [], warnings: [], serverOf: () => [], call: async (name) => noSuchTool(name) };
    }
    const patience = {
      start: duration(sources.env, 'MCP_TIMEOUT', 10_000, 1),
      call: duration(sources.env, 'MCP_TOOL_TIMEOUT', 120_000, 1),
    };
    const { launches, warnings } = await readServers(sources);
    const listed = await Promise.all(launches.map(([server, launch]) => this.#list(server, launch, patience)));
    const targets = new Map<string, Served>();
    for (const { server, launch, tools, warning } of listed) {
      if (warning) warnings.push(warning);
      for (const tool of tools) {
        const spec = specOf(server, tool, targets);
        targets.set(spec.name, { spec, server, launch, tool: tool.name });
      }
    }
    const call: McpTools['call'] = async (name, input, signal) => {
      const target = targets.get(name);
      return target ? this.#call(target, input, signal, patience) : noSuchTool(name);
    };
    const serverOf: McpTools['serverOf'] = (name) => [targets.get(name) ?? []].flat().map(identityOf);
    return { specs: [...targets.values()].map(({ spec }) => spec), warnings, serverOf, call };
  }

  async close(): Promise<void> {
    const servers = [...this.#running.values()];
    this.#running.clear();
    await Promise.all(servers.map((server) => server.close()));
  }

  async #list(
    server: string,
    launch: Launch,
    patience: Patience,
  ): Promise<{ server: string; launch: Launch; tools: ListedTool[]; warning?: string }> {
    try {
      return { server, launch, tools: await (await this.#warm(server, launch)).tools(patience) };
    } catch (error) {
      return { server, launch, tools: [], warning: `MCP server "${server}" is left out: ${messageOf(error)}` };
    }
  }

  async #call(target: Served, input: JsonObject, signal: AbortSignal, patience: Patience): Promise<McpResult> {
    try {
      return await (await this.#warm(target.server, target.launch)).call(target.tool, input, signal, patience);
    } catch (error) {
      if (signal.aborted) return errorResult('The call was cancelled.');
      return errorResult(`The call to MCP server "${target.server}" failed: ${messageOf(error)}`);
    }
  }

  async #warm(name: string, launch: Launch): Promise<WarmServer> {
    const { WarmServer } = await import('./warm-server.ts');
    const key = JSON.stringify([name, launch]);
    const server: WarmServer =
      this.#running.get(key) ??
      new WarmServer(launch, this.#idleMs, () => {
        this.#running.delete(key);
        void server.close();
      });
    this.#running.set(key, server);
    return server;
  }
}

function identityOf({ server, launch }: Served): Target {
  const where = launch.type === 'http' ? [launch.url] : [launch.command, ...launch.args, launch.cwd];
  return { name: `the MCP server "${server}"`, version: sha256(JSON.stringify(where)).slice(0, 16) };
}

const noSuchTool = (name: string): McpResult => errorResult(`No MCP server has a tool named ${name}.`);
