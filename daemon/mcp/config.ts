import { join, resolve } from 'node:path';
import * as z from 'zod/mini';
import { messageOf, refusal } from '../../shared/errors.ts';
import { JsonObject } from '../../shared/events/values.ts';
import { parseJson } from '../../shared/json.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { withoutDatabasePassword } from '../files/mask.ts';
import { type Route, routeTo } from '../models/http/route.ts';
import { httpUrl } from '../models/variables.ts';
import { readJsonFile } from '../project/read-file.ts';

/** All that a server is started with, and so all that decides whether two clients may share it. */
export type Launch =
  | { type: 'stdio'; command: string; args: string[]; env: Environment; cwd: string }
  | { type: 'http'; url: string; headers: Record<string, string>; route: Route };

/** `configs` are the values of `--mcp-config`: absolute paths, or JSON. */
export type McpSources = { cwd: string; project: string; trusted: boolean; configs: string[]; env: Environment };

export const projectFile = (project: string): string => join(project, '.mcp.json');

/** A shell's notes to itself, which differ from call to call. */
const WITHHELD = ['_', 'OLDPWD', 'PWD', 'SHLVL'];

const Scalar = z.union([z.string(), z.number(), z.boolean()]);
const Scalars = z.record(z.string(), Scalar);
const File = z.object({ mcpServers: JsonObject });
const ServerEntry = z.object({
  type: z.optional(z.string()),
  disabled: z.optional(z.boolean()),
  command: z.optional(z.string()),
  args: z.optional(z.array(Scalar)),
  env: z.optional(Scalars),
  cwd: z.optional(z.string()),
  url: z.optional(z.string()),
  headers: z.optional(Scalars),
});

/** The servers by name, in order of name. A faulty `--mcp-config` is refused; any other fault is a warning. */
export async function readServers(sources: McpSources): Promise<{ launches: [string, Launch][]; warnings: string[] }> {
  const warnings: string[] = [];
  const entries = new Map<string, { entry: unknown; cwd: string }>();
  const add = (servers: JsonObject, cwd: string): void => {
    for (const [name, entry] of Object.entries(servers)) entries.set(name, { entry, cwd });
  };
  add(await projectServers(sources, warnings), sources.project);
  for (const config of sources.configs) add(await flagServers(config, warnings), sources.cwd);

  const launches: [string, Launch][] = [];
  for (const [name, { entry, cwd }] of [...entries].sort(([a], [b]) => (a < b ? -1 : 1))) {
    try {
      const launch = launchOf(entry, cwd, sources);
      if (launch) launches.push([name, launch]);
    } catch (error) {
      warnings.push(`MCP server "${name}" was not started: ${messageOf(error)}`);
    }
  }
  return { launches, warnings };
}

async function projectServers({ project, trusted }: McpSources, warnings: string[]): Promise<JsonObject> {
  const path = projectFile(project);
  try {
    const json = await readJsonFile(path, warnings);
    const servers = json === undefined ? {} : serversIn(json, path);
    if (trusted || Object.keys(servers).length === 0) return servers;
    warnings.push(
      `The MCP servers of ${path} were not started, since this project is not trusted. Run \`annal trust\`.`,
    );
  } catch (error) {
    warnings.push(`The project's MCP servers were not started: ${messageOf(error)}`);
  }
  return {};
}

async function flagServers(config: string, warnings: string[]): Promise<JsonObject> {
  if (config.trimStart().startsWith('{')) return serversIn(parseJson(config), 'The JSON given to --mcp-config');
  const json = await readJsonFile(config, warnings);
  if (json === undefined) throw refusal(`--mcp-config: there is no file ${config}. Give a file's path, or its JSON.`);
  return serversIn(json, config);
}

function serversIn(json: unknown, source: string): JsonObject {
  const servers = File.safeParse(json).data?.mcpServers;
  if (!servers) throw refusal(`${source} is no MCP configuration. Write {"mcpServers": {"NAME": {"command": "…"}}}.`);
  return servers;
}

function launchOf(json: unknown, cwd: string, sources: McpSources): Launch | undefined {
  const { data: entry, error } = ServerEntry.safeParse(json);
  if (!entry) throw refusal(`its ${error.issues[0]?.path.join('.') || 'entry'} has the wrong type.`);
  if (entry.disabled) return undefined;
  const inherited = Object.entries(withoutDatabasePassword(sources.env)).filter(([name]) => !WITHHELD.includes(name));
  const env = { ...Object.fromEntries(inherited.sort()), CLAUDE_PROJECT_DIR: sources.project };
  const variables = new Map(Object.entries({ ...env, PWD: sources.cwd }));
  const expand = (value: z.infer<typeof Scalar>): string => expandVariables(String(value), variables);
  const expandAll = (values: z.infer<typeof Scalars> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, expand(value)]));

  const { type = entry.url ? 'http' : 'stdio', command, url, args = [] } = entry;
  if (type === 'stdio' && command) {
    const folder = resolve(cwd, expand(entry.cwd ?? '.'));
    return {
      type,
      command: expand(command),
      args: args.map(expand),
      env: { ...env, ...expandAll(entry.env) },
      cwd: folder,
    };
  }
  if (/^(streamable-?)?http$/i.test(type) && url) {
    const target = httpUrl('its url', expand(url));
    return { type: 'http', url: target.href, headers: expandAll(entry.headers), route: routeTo(target, env) };
  }
  throw refusal(`it needs a "command" (type "stdio") or a "url" (type "http"). Its type is ${JSON.stringify(type)}.`);
}

/** `${NAME}` and `${NAME:-fallback}`. */
function expandVariables(text: string, variables: ReadonlyMap<string, string>): string {
  return text.replace(/\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g, (_, name: string, fallback: string | undefined) => {
    const value = variables.get(name) || (fallback ?? variables.get(name));
    if (value === undefined) throw refusal(`it uses \${${name}}, which is not set for MCP servers.`);
    return value;
  });
}
