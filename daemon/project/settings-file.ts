import type { Node } from 'jsonc-parser';
import * as z from 'zod/mini';
import type { Hook } from '../../shared/events/hook.ts';
import { PermissionMode } from '../../shared/events/values.ts';
import { ruleProblem } from '../../shared/rules.ts';
import { readHooks } from './hooks.ts';
import { type ModelSettings, noModelSettings, readFacts, readModel, readVariable } from './model-settings.ts';
import type { JsonDocument } from './read-file.ts';
import { readSandboxBlock, type SandboxBlock } from './sandbox-settings.ts';

/** `ignored` names what the file asks for and Annal does not do. */
export type SettingsFile = ModelSettings & {
  mode?: PermissionMode;
  allow: string[];
  ask: string[];
  deny: string[];
  disabledServers?: string[];
  hooks: Hook[];
  disablesHooks?: boolean;
  sandbox?: SandboxBlock;
  /** Whether each is enabled, by `name@marketplace`. */
  plugins: Map<string, boolean>;
  /** The folders of those that are directories, as written. */
  marketplaces: Map<string, string>;
  ignored: string[];
  cautions: string[];
};

/** Keys about Claude Code's own look and upkeep. Nothing is lost without them, so they get no notice. */
const COSMETIC = new Set([
  ...['$schema', 'theme', 'statusLine', 'spinnerTipsEnabled', 'spinnerVerbs', 'alwaysThinkingEnabled'],
  ...['feedbackSurveyState', 'autoUpdatesChannel', 'skipDangerousModePermissionPrompt'],
]);
/** Claude Code's other modes. Asking is the safe stand-in for each. */
const FOREIGN_MODES = ['auto', 'delegate', 'manual'];

/** A search holds every file that it finds against each of them, and even an untrusted project's count. */
const GUARD_CHARACTERS = 16_000;

const READERS = new Map(
  Object.entries({
    models: readModels,
    env: readVariables,
    sandbox: readSandbox,
    disabledMcpjsonServers: readDisabledServers,
    disableAllHooks: readHookSwitch,
    enabledPlugins: readEnabledPlugins,
    extraKnownMarketplaces: readMarketplaces,
  }),
);

export const DirectoryMarketplace = z.object({
  source: z.object({ source: z.literal('directory'), path: z.string() }),
});

/** Works on the syntax tree, which knows lines, and keeps both lists where a key such as `deny` is written twice. */
export function readSettingsFile(document: JsonDocument, source: string): SettingsFile {
  const file: SettingsFile = {
    ...noModelSettings(),
    allow: [],
    ask: [],
    deny: [],
    hooks: [],
    plugins: new Map(),
    marketplaces: new Map(),
    ignored: [],
    cautions: document.cautions,
  };
  for (const [key, value] of entriesOf(document.root, 'the settings', document)) {
    if (key === 'permissions') readPermissions(value, document, file);
    else if (key === 'model') file.model = readModel(value, document);
    else if (isEmpty(value) || COSMETIC.has(key)) continue;
    else if (key === 'hooks') addHooks(value, document, file, source);
    else (READERS.get(key) ?? (() => file.ignored.push(key)))(value, document, file);
  }
  const guards = [...file.deny, ...file.ask].filter((rule) => !rule.startsWith('Bash('));
  if (guards.join('').length > GUARD_CHARACTERS || guards.some((rule) => rule.length > GUARD_CHARACTERS / 4)) {
    throw document.refuse(
      document.root,
      'its deny and ask rules about files are over the limit of 16,000 characters, or 4,000 for one. Use fewer, wider patterns.',
    );
  }
  return file;
}

function addHooks(node: Node, document: JsonDocument, file: SettingsFile, source: string): void {
  // One event at a time, since one that is pasted in a second time must not displace the first.
  const parts =
    node.type === 'object'
      ? entriesOf(node, '"hooks"', document).map(([event, list]) => ({ [event]: document.read(list) }))
      : [document.read(node)];
  for (const json of parts) {
    const { hooks, problems } = readHooks(json, { source });
    file.hooks = file.hooks.concat(hooks);
    file.cautions.push(...problems.map((problem) => `${source}: ${problem}.`));
  }
}

function readSandbox(node: Node, document: JsonDocument, file: SettingsFile): void {
  const read = readSandboxBlock(document.read(node));
  if ('problem' in read) throw document.refuse(node, read.problem);
  file.sandbox = read.block;
  file.ignored.push(...read.ignored);
}

function readHookSwitch(node: Node, _document: JsonDocument, file: SettingsFile): void {
  if (node.type === 'boolean') file.disablesHooks = node.value;
  else file.ignored.push('a disableAllHooks that is neither true nor false');
}

function readEnabledPlugins(plugins: Node, document: JsonDocument, file: SettingsFile): void {
  if (plugins.type !== 'object') return void file.ignored.push('an enabledPlugins that is not like {"kit@shop": true}');
  for (const [id, node] of entriesOf(plugins, '"enabledPlugins"', document)) {
    if (node.type === 'boolean') file.plugins.set(id, node.value);
    else file.ignored.push(`enabledPlugins.${id}, which is neither true nor false`);
  }
}

/** The others are Claude Code's to fetch. */
function readMarketplaces(marketplaces: Node, document: JsonDocument, file: SettingsFile): void {
  if (marketplaces.type !== 'object') return void file.ignored.push('an extraKnownMarketplaces that is no object');
  for (const [name, node] of entriesOf(marketplaces, '"extraKnownMarketplaces"', document)) {
    const path = DirectoryMarketplace.safeParse(document.read(node)).data?.source.path;
    if (path !== undefined) file.marketplaces.set(name, path);
  }
}

function readModels(models: Node, document: JsonDocument, file: SettingsFile): void {
  for (const [name, node] of entriesOf(models, '"models"', document))
    file.models.set(name, readFacts(name, node, document));
}

function readVariables(env: Node, document: JsonDocument, file: SettingsFile): void {
  for (const [name, node] of entriesOf(env, '"env"', document)) {
    const value = readVariable(name, node, document);
    if (value === undefined) file.ignored.push(`env.${name}`);
    else file.env[name] = value;
  }
}

function readPermissions(permissions: Node, document: JsonDocument, file: SettingsFile): void {
  for (const [key, value] of entriesOf(permissions, '"permissions"', document)) {
    if (key === 'allow' || key === 'ask' || key === 'deny') readRules(key, value, document, file);
    else if (key === 'defaultMode') readMode(value, document, file);
    else if (!isEmpty(value)) file.ignored.push(`permissions.${key}`);
  }
}

function readRules(key: 'allow' | 'ask' | 'deny', list: Node, document: JsonDocument, file: SettingsFile): void {
  const expected = `permissions.${key} must be a list of rules, such as ["Bash(git *)"].`;
  if (list.type !== 'array') throw document.refuse(list, expected);
  for (const item of list.children ?? []) {
    const rule: unknown = item.value;
    if (typeof rule !== 'string') throw document.refuse(item, expected);
    const problem = ruleProblem(rule);
    if (problem === null) file[key].push(rule);
    // Leaving out a grant is safe, and leaving out a guard is not.
    else if (key === 'allow') file.ignored.push(`the malformed allow rule ${JSON.stringify(rule)}`);
    else throw document.refuse(item, problem);
  }
}

function readDisabledServers(list: Node, document: JsonDocument, file: SettingsFile): void {
  const names: unknown[] = list.children?.map(({ value }) => value) ?? [];
  if (list.type !== 'array' || !names.every((name) => typeof name === 'string'))
    throw document.refuse(list, 'disabledMcpjsonServers must be a list of names, such as ["notes"].');
  file.disabledServers = [...(file.disabledServers ?? []), ...names];
}

function readMode(node: Node, document: JsonDocument, file: SettingsFile): void {
  const isForeign = FOREIGN_MODES.includes(node.value);
  const mode = PermissionMode.safeParse(isForeign ? 'default' : node.value);
  if (!mode.success) {
    throw document.refuse(node, `permissions.defaultMode must be one of ${PermissionMode.options.join(', ')}.`);
  }
  if (isForeign) file.ignored.push(`permissions.defaultMode "${node.value}"`);
  file.mode = mode.data;
}

function entriesOf(node: Node, name: string, document: JsonDocument): [string, Node][] {
  if (node.type !== 'object') throw document.refuse(node, `${name} must be an object, in { }.`);
  return (node.children ?? []).flatMap(({ children: [key, value] = [] }) =>
    key && value ? [[String(key.value), value]] : [],
  );
}

const isEmpty = (node: Node): boolean => node.type === 'null' || node.children?.length === 0;
