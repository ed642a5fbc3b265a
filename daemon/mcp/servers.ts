import { existsSync } from 'node:fs';
import { failure, messageOf } from '../../shared/errors.ts';
import type { ToolSpec } from '../../shared/events/session.ts';
import type { Target } from '../../shared/events/tool.ts';
import type { JsonObject } from '../../shared/events/values.ts';
import { sha256 } from '../files/hash.ts';
import { duration } from '../models/variables.ts';
import { type Launch, type McpSources, projectFile, readServers } from './config.ts';
import { errorResult, type McpResult } from './result.ts';
import { type ListedTool, type Listing, type OfferedTool, offeredTool, quotedInstructions } from './specs.ts';
import { userFile } from './user-file.ts';
import type { Patience, WarmServer } from './warm-server.ts';

/** The MCP tools of one turn. `call` never throws. */
export type McpTools = {
  /** The values of `--mcp-config` that they came from, as given. */
  configs: string[];
  credentials: string[];
  /** The key of each server, which holds its whole environment. */
  servers: string[];
  /** Every tool, whether or not the model is sent it. */
  specs: ToolSpec[];
  warnings: string[];
  /** What the servers behind these tools say of them, for the system prompt. */
  instructionsFor(tools: ToolSpec[]): string;
  /** The server behind a tool, as a yes to a call covers it. */
  serverOf(name: string): Target[];
  call(name: string, input: JsonObject, signal: AbortSignal): Promise<McpResult>;
};

type Served = OfferedTool & { server: string; launch: Launch; tool: ListedTool };

/** A turn that is running or paused, by the `seq` of the prompt that started it. */
type HeldTurn = Pick<McpTools, 'configs' | 'credentials' | 'servers'> & { prompt: number };

const IDLE_MS = 10 * 60_000;
const MAX_SERVERS = 64;
/** Of the servers that no turn is using: how many are kept, and how many that differ only in their environment. */
const MAX_SPARE = 32;
const MAX_SPARE_ALIKE = 4;

const hasServers = (sources: McpSources): boolean =>
  sources.configs.length > 0 ||
  sources.plugins?.some(({ servers }) => Object.keys(servers).length > 0) ||
  existsSync(projectFile(sources.project)) ||
  existsSync(userFile(sources));

/** What these servers would be handed. It starts none, and leaves a faulty configuration for `connect` to refuse. */
export async function credentialsFor(sources: McpSources): Promise<string[]> {
  const servers = hasServers(sources) ? await readServers(sources).catch(() => null) : null;
  return servers?.credentials ?? [];
}

/** The daemon's running servers. Clients share one only if each would start it in just the same way. */
export class McpServers {
  /** The one that was used longest ago comes first. */
  readonly #running = new Map<string, { server: WarmServer; kind: string }>();
  readonly #turns = new Map<string, HeldTurn>();
  readonly #idleMs: number;

  constructor(idleMs = IDLE_MS) {
    this.#idleMs = idleMs;
  }

  async connect(sources: McpSources): Promise<McpTools> {
    if (!hasServers(sources)) return NO_TOOLS;
    const patience = {
      start: duration(sources.env, 'MCP_TIMEOUT', 30_000, 1),
      call: duration(sources.env, 'MCP_TOOL_TIMEOUT', 120_000, 1),
    };
    const { launches, credentials, warnings } = await readServers(sources);
    const listed = await Promise.all(launches.map(([server, launch]) => this.#list(server, launch, patience)));
    const targets = new Map<string, Served>();
    for (const { server, launch, tools, warning } of listed) {
      if (warning) warnings.push(warning);
      for (const tool of tools) {
        const offered = offeredTool(server, tool, targets);
        targets.set(offered.spec.name, { ...offered, server, launch, tool });
      }
    }
    const call: McpTools['call'] = async (name, input, signal) => {
      const target = targets.get(name);
      return target ? this.#call(target, input, signal, patience) : noSuchTool(name);
    };
    const serverOf: McpTools['serverOf'] = (name) => [targets.get(name) ?? []].flat().map(identityOf);
    const instructionsFor: McpTools['instructionsFor'] = (tools) => {
      const inUse = new Set(tools.map(({ name }) => targets.get(name)?.server));
      const saying = listed.filter(({ server, instructions }) => instructions && inUse.has(server));
      return saying.map(({ server, instructions }) => quotedInstructions(server, instructions)).join('\n\n');
    };
    const specs = [...targets.values()].map(({ spec }) => spec);
    const servers = launches.map(([server, launch]) => keyOf(server, launch));
    return { configs: sources.configs, credentials, servers, specs, warnings, instructionsFor, serverOf, call };
  }

  /** Keeps a running turn's servers from being closed to make room, and a paused turn's configuration for its answer. */
  hold(session: string, turn: { prompt: number; paused: boolean }, { configs, credentials, servers }: McpTools): void {
    if (configs.length + servers.length === 0) return;
    this.#turns.set(session, { prompt: turn.prompt, configs, credentials, servers: turn.paused ? [] : servers });
  }

  release(session: string): void {
    if (this.#turns.delete(session)) this.#closeSpare(MAX_SPARE);
  }

  held(session: string): HeldTurn | undefined {
    return this.#turns.get(session);
  }

  async close(): Promise<void> {
    const servers = [...this.#running.values()];
    this.#running.clear();
    await Promise.all(servers.map(({ server }) => server.close()));
  }

  async #list(
    server: string,
    launch: Launch,
    patience: Patience,
  ): Promise<Listing & { server: string; launch: Launch; warning?: string }> {
    try {
      return { server, launch, ...(await this.#use(server, launch, (warm) => warm.listing(patience))) };
    } catch (error) {
      return {
        server,
        launch,
        tools: [],
        instructions: '',
        warning: `MCP server "${server}" is left out: ${messageOf(error)}`,
      };
    }
  }

  async #call(target: Served, input: JsonObject, signal: AbortSignal, patience: Patience): Promise<McpResult> {
    try {
      return await this.#use(target.server, target.launch, (warm) =>
        warm.call(target.tool, target.serverInput(input), signal, patience),
      );
    } catch (error) {
      if (signal.aborted) return errorResult('The call was cancelled.');
      return errorResult(`The call to MCP server "${target.server}" failed: ${messageOf(error)}`);
    }
  }

  /** `work` begins at once, so that the server is busy before anything else can look for one to close. */
  async #use<T>(name: string, launch: Launch, work: (server: WarmServer) => Promise<T>): Promise<T> {
    const { WarmServer } = await import('./warm-server.ts');
    const key = keyOf(name, launch);
    let entry = this.#running.get(key);
    if (!entry) {
      this.#closeSpare(MAX_SPARE);
      if (this.#running.size >= MAX_SERVERS) this.#closeSpare(0);
      if (this.#running.size >= MAX_SERVERS)
        throw failure(`${MAX_SERVERS} servers are in use, which is the limit. Try again once other turns have ended`);
      entry = { server: new WarmServer(launch, this.#idleMs, () => this.#drop(key)), kind: kindOf(launch) };
    }
    this.#running.delete(key);
    this.#running.set(key, entry);
    return work(entry.server);
  }

  #closeSpare(room: number): void {
    const held = new Set([...this.#turns.values()].flatMap(({ servers }) => servers));
    const kept: string[] = [];
    for (const [key, { server, kind }] of [...this.#running].reverse()) {
      if (server.isBusy || held.has(key)) continue;
      if (kept.length < room && kept.filter((other) => other === kind).length < MAX_SPARE_ALIKE) kept.push(kind);
      else this.#drop(key);
    }
  }

  #drop(key: string): void {
    void this.#running.get(key)?.server.close();
    this.#running.delete(key);
  }
}

const keyOf = (name: string, launch: Launch): string => JSON.stringify([name, launch]);

const kindOf = (launch: Launch): string =>
  JSON.stringify(launch.type === 'http' ? [launch.url] : [launch.command, ...launch.args, launch.cwd]);

function identityOf({ server, launch }: Served): Target {
  return { name: `the MCP server "${server}"`, version: sha256(kindOf(launch)).slice(0, 16) };
}

const noSuchTool = (name: string): McpResult => errorResult(`No MCP server has a tool named ${name}.`);

const NO_TOOLS: McpTools = {
  configs: [],
  credentials: [],
  servers: [],
  specs: [],
  warnings: [],
  instructionsFor: () => '',
  serverOf: () => [],
  call: async (name) => noSuchTool(name),
};
