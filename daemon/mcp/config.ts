import { join, resolve } from 'node:path';
import * as z from 'zod/mini';
import type { Conditions } from '../../shared/conditions.ts';
import { messageOf, refusal } from '../../shared/errors.ts';
import { JsonObject } from '../../shared/events/values.ts';
import { nestsDeeper, parseJson } from '../../shared/json.ts';
import { NESTING } from '../../shared/limits.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { pluginVariables } from '../core/expansion/values.ts';
import { credentialsInJson, credentialsInValue } from '../files/credentials.ts';
import { MASK, withoutDatabasePassword } from '../files/mask.ts';
import { isFolder } from '../files/real-path.ts';
import { type Route, routeTo } from '../models/http/route.ts';
import { httpUrl } from '../models/variables.ts';
import { isInline, readJsonFile } from '../project/read-file.ts';
import type { UserFolders } from '../project/root.ts';
import { makeDataFolder, type Plugin } from '../skills/plugins/plugin.ts';
import { readUserFile, userFile } from './user-file.ts';

/** All that a server is started with, and so all that decides whether two clients may share it. */
export type Launch =
  | { type: 'stdio'; command: string; args: string[]; env: Environment; conditions: Conditions; cwd: string }
  | { type: 'http'; url: string; headers: Record<string, string>; route: Route };

/** `configs` are the values of `--mcp-config`: absolute paths, or JSON. */
export type McpSources = UserFolders & {
  cwd: string;
  project: string;
  trusted: boolean;
  /** Those of `.mcp.json` that a settings file turns off. */
  disabledServers: string[];
  configs: string[];
  plugins?: readonly Plugin[];
  env: Environment;
  conditions: Conditions;
};

export const projectFile = (project: string): string => join(project, '.mcp.json');

/** `${NAME}` and `${NAME:-fallback}`. */
const VARIABLE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** A value of `--mcp-config` as the log may hold it: the mask in place of JSON that has a credential, or may have. */
export function recordedConfig(config: string): string {
  if (!isInline(config)) return config;
  const json = parseJson(config);
  return json === undefined || nestsDeeper(json, NESTING) || credentialsOf(json, {}).length > 0 ? MASK : config;
}

/** Those that it spells out, and those that it takes from `env`. */
function credentialsOf(json: unknown, env: Environment): string[] {
  const named: string[] = [];
  const expand = (text: string): string =>
    text.replace(VARIABLE, (_, name: string, fallback = '') => {
      const value = (Object.hasOwn(env, name) && env[name]) || fallback;
      named.push(...credentialsInValue(name, value));
      return value;
    });
  return credentialsInJson(json, expand).concat(named);
}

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

type Declared = { entry: unknown; cwd: string; plugin: Plugin | undefined };

type Servers = { launches: [string, Launch][]; credentials: string[]; warnings: string[] };

/** The servers by name, in order of name. A faulty `--mcp-config` is refused; any other fault is a warning. */
export async function readServers(sources: McpSources): Promise<Servers> {
  const warnings: string[] = [];
  const entries = new Map<string, Declared>();
  const found: string[][] = [];
  const add = (servers: JsonObject, cwd: string, plugin?: Plugin): void => {
    found.push(credentialsOf(servers, sources.env));
    for (const [name, entry] of Object.entries(servers)) entries.set(name, { entry, cwd, plugin });
  };
  const own = await ownServers(sources, warnings);
  // A launcher such as npx runs what it finds in its directory, which an untrusted project must not choose.
  const safe = sources.trusted ? sources.project : sources.userHome;
  for (const plugin of sources.plugins ?? []) add(except(plugin.servers, own.disabled), safe, plugin);
  add(own.everywhere, safe);
  add(await projectServers(sources, [...sources.disabledServers, ...own.disabledOfProject], warnings), sources.project);
  add(own.here, sources.project);
  for (const config of sources.configs) add(await flagServers(config, warnings), sources.cwd);

  const launches: [string, Launch][] = [];
  for (const [name, declared] of [...entries].sort(([a], [b]) => (a < b ? -1 : 1))) {
    try {
      const launch = launchOf(declared, sources);
      if (launch) launches.push([name, launch]);
    } catch (error) {
      warnings.push(`MCP server "${name}" was not started: ${messageOf(error)}`);
    }
  }
  // A password may be the name of the project or of its server, and neither works with a mask in it.
  const names = [sources.cwd, ...entries.keys()];
  const credentials = found.flat().filter((credential) => !names.some((name) => name.includes(credential)));
  return { launches, credentials, warnings };
}

const except = (servers: JsonObject, names: string[]): JsonObject =>
  Object.fromEntries(Object.entries(servers).filter(([name]) => !names.includes(name)));

type OwnServers = { everywhere: JsonObject; here: JsonObject; disabled: string[]; disabledOfProject: string[] };

async function ownServers(sources: McpSources, warnings: string[]): Promise<OwnServers> {
  const file = await readUserFile(userFile(sources)).catch((error: unknown) => {
    warnings.push(`Your own MCP servers were not started: ${messageOf(error)}`);
    return undefined;
  });
  const scopes = [sources.project, sources.cwd].flatMap((folder) => file?.projects?.[folder] ?? []);
  const disabled = scopes.flatMap((scope) => scope.disabledMcpServers ?? []);
  return {
    everywhere: except(file?.mcpServers ?? {}, disabled),
    here: except(Object.fromEntries(scopes.flatMap((scope) => Object.entries(scope.mcpServers ?? {}))), disabled),
    disabled,
    disabledOfProject: [...disabled, ...scopes.flatMap((scope) => scope.disabledMcpjsonServers ?? [])],
  };
}

async function projectServers(
  { project, trusted }: McpSources,
  disabled: string[],
  warnings: string[],
): Promise<JsonObject> {
  const path = projectFile(project);
  try {
    // A folder there is a sandbox's placeholder.
    const json = isFolder(path) ? undefined : await readJsonFile(path, warnings);
    const servers = json === undefined ? {} : except(serversIn(json, path), disabled);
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
  if (isInline(config)) return serversIn(parseJson(config), 'The JSON given to --mcp-config');
  const json = await readJsonFile(config, warnings);
  if (json === undefined) throw refusal(`--mcp-config: there is no file ${config}. Give a file's path, or its JSON.`);
  return serversIn(json, config);
}

function serversIn(json: unknown, source: string): JsonObject {
  const servers = File.safeParse(json).data?.mcpServers;
  if (!servers || nestsDeeper(servers, NESTING))
    throw refusal(`${source} is no MCP configuration. Write {"mcpServers": {"NAME": {"command": "…"}}}.`);
  return servers;
}

function launchOf({ entry: json, cwd, plugin }: Declared, sources: McpSources): Launch | undefined {
  const { data: entry, error } = ServerEntry.safeParse(json);
  if (!entry) throw refusal(`its ${error.issues[0]?.path.join('.') || 'entry'} has the wrong type.`);
  if (entry.disabled) return undefined;
  const inherited = Object.entries(withoutDatabasePassword(sources.env)).filter(([name]) => !WITHHELD.includes(name));
  const env = {
    ...Object.fromEntries(inherited.sort()),
    CLAUDE_PROJECT_DIR: sources.project,
    ...pluginVariables(plugin),
  };
  makeDataFolder(plugin, JSON.stringify(entry));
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
      conditions: sources.conditions,
      cwd: folder,
    };
  }
  if (/^(streamable-?)?http$/i.test(type) && url) {
    const target = httpUrl('its url', expand(url));
    return { type: 'http', url: target.href, headers: expandAll(entry.headers), route: routeTo(target, env) };
  }
  throw refusal(`it needs a "command" (type "stdio") or a "url" (type "http"). Its type is ${JSON.stringify(type)}.`);
}

function expandVariables(text: string, variables: ReadonlyMap<string, string>): string {
  return text.replace(VARIABLE, (_, name: string, fallback: string | undefined) => {
    const value = variables.get(name) || (fallback ?? variables.get(name));
    if (value === undefined) throw refusal(`it uses \${${name}}, which is not set for MCP servers.`);
    return value;
  });
}
