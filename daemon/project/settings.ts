import { dirname, isAbsolute, join, resolve } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import type { Hook } from '../../shared/events/hook.ts';
import type { Sandbox, Settings } from '../../shared/events/session.ts';
import type { PermissionMode } from '../../shared/events/values.ts';
import type { RuleView } from '../../shared/protocol/views.ts';
import { parseRule, patternForPath, type Rule } from '../../shared/rules.ts';
import { STRICTEST_FIRST } from '../core/agents/persona.ts';
import { expandHome, isFile, realPath } from '../files/real-path.ts';
import { grantsOf, REMEMBERED } from './grants.ts';
import { untrustedHooks } from './hooks.ts';
import { type ModelSettings, noModelSettings } from './model-settings.ts';
import { isInline, parseJsonDocument, readJsonDocument } from './read-file.ts';
import { claudeFolder, foldersDownFrom, repositoryOf, type UserFolders } from './root.ts';
import { loosensSandbox, sandboxOf } from './sandbox-settings.ts';
import { readSettingsFile, type SettingsFile } from './settings-file.ts';

/** Whether the pattern of a rule about this tool is a path. */
type TakesPath = (tool: string) => boolean;
type Where = UserFolders & { home: string; project: string; cwd: string; trusted: boolean };

/** `base` is what a leading `/` means in the file's rules. */
type Source = { path: string; base: string; isProject: boolean; mayGrant: boolean };

/** What settings say of plugins. Those of `enabled` that are not `trusted` are an untrusted project's wish alone. */
export type PluginSettings = { enabled: { id: string; trusted: boolean }[]; marketplaces: [string, string][] };

type Read = { source: Source; file: SettingsFile };

/** Rules add up, and the last file to name a mode sets it. An untrusted project can only tighten. `flag` is `--settings`. */
export async function readSettings(
  where: Where,
  takesPath: TakesPath,
  flag?: string,
  sandboxFlag?: boolean,
): Promise<{
  settings: Settings;
  sandbox: Sandbox | null;
  /** The files that were read. */
  settingsFiles: string[];
  rules: RuleView[];
  preferred: ModelSettings;
  disabledServers: string[];
  hooks: Hook[];
  disablesHooks: boolean;
  pluginSettings: PluginSettings;
  warnings: string[];
}> {
  const preferred = noModelSettings();
  const settings: Settings = { mode: 'default', allow: [], ask: [], deny: [] };
  const rules: RuleView[] = [];
  const warnings: string[] = [];
  const disabledServers: string[] = [];
  const withheld: string[] = [];
  const ignored: string[] = [];
  const files = await readFiles(where, flag);
  for (const { source, file } of files) {
    warnings.push(...file.cautions);
    disabledServers.push(...(file.disabledServers ?? []));
    const sets = Boolean(file.model) || file.models.size + Object.keys(file.env).length > 0;
    if (source.mayGrant) prefer(preferred, file);
    else if (sets || file.allow.length > 0 || loosensSandbox(file.sandbox) || loosens(file.mode, settings.mode))
      withheld.push(source.path);
    if (file.ignored.length > 0) ignored.push(`${[...new Set(file.ignored)].join(', ')} in ${source.path}`);
    merge(settings, file, source, where.cwd, takesPath);
    for (const effect of ['deny', 'ask', ...(source.mayGrant ? (['allow'] as const) : [])] as const)
      for (const rule of file[effect]) rules.push({ effect, rule, source: source.path });
  }
  for (const rule of grantsOf(where.home, where.project)) {
    settings.allow.push(rule);
    rules.push({ effect: 'allow', rule, source: REMEMBERED });
  }
  if (withheld.length > 0) {
    warnings.push(
      `This project is not trusted, so ${withheld.join(' and ')} can grant nothing, and set no model or variable. Run \`annal trust\`.`,
    );
  }
  if (ignored.length > 0) warnings.push(`Annal does not act on these settings: ${ignored.join('; ')}.`);
  const [hooks, pluginSettings] = [hooksIn(files, warnings), pluginsIn(files, where.userHome, warnings)];
  const blocks = files.flatMap(({ source, file }) => (file.sandbox ? { ...source, block: file.sandbox } : []));
  const sandbox = sandboxOf(blocks, sandboxFlag, where.userHome);
  const settingsFiles = files.map(({ source }) => source.path).filter(isAbsolute);
  return { settings, sandbox, settingsFiles, rules, preferred, disabledServers, ...hooks, pluginSettings, warnings };
}

async function readFiles(where: Where, flag: string | undefined): Promise<Read[]> {
  const files: Read[] = [];
  for (const source of sourcesOf(where)) {
    const document = await readJsonDocument(source.path);
    if (document) files.push({ source, file: readSettingsFile(document, source.path) });
  }
  if (flag === undefined) return files;
  const [path, base] = isInline(flag) ? ['--settings', where.project] : [flag, dirname(flag)];
  const document = await (isInline(flag)
    ? parseJsonDocument(path, { text: flag, cautions: [] })
    : readJsonDocument(path));
  if (!document) throw refusal(`--settings: there is no file ${path}. Give a file's path, or its JSON.`);
  const source = { path, base, isProject: false, mayGrant: true };
  return [...files.filter((read) => read.source.path !== path), { source, file: readSettingsFile(document, path) }];
}

/** An untrusted project can neither run a hook nor switch off one of the user's. */
function hooksIn(files: Read[], warnings: string[]): { hooks: Hook[]; disablesHooks: boolean } {
  const own = files.filter(({ source }) => source.mayGrant).map(({ file }) => file);
  for (const { source, file } of files.filter(({ source }) => !source.mayGrant)) {
    if (file.hooks.length > 0) warnings.push(untrustedHooks(source.path));
    if (file.disablesHooks) warnings.push(untilTrusted('disableAllHooks', source));
  }
  const disablesHooks = own.findLast((file) => file.disablesHooks !== undefined)?.disablesHooks ?? false;
  return { hooks: own.flatMap((file) => file.hooks), disablesHooks };
}

function pluginsIn(files: Read[], userHome: string, warnings: string[]): PluginSettings {
  const [chosen, wished] = [new Map<string, boolean>(), new Map<string, boolean>()];
  const marketplaces = new Map<string, string>();
  for (const { source, file } of files) {
    for (const [id, isOn] of file.plugins) {
      (source.mayGrant ? chosen : wished).set(id, isOn);
      if (!source.mayGrant && !isOn && chosen.get(id)) warnings.push(untilTrusted(`Switching off ${id}`, source));
    }
    for (const [name, path] of file.marketplaces) {
      if (source.mayGrant) marketplaces.set(name, resolve(source.base, expandHome(path, userHome)));
      else warnings.push(untilTrusted(`The marketplace ${name}`, source));
    }
  }
  const enabled = [...new Map([...wished, ...chosen])].filter(([, isOn]) => isOn);
  return { enabled: enabled.map(([id]) => ({ id, trusted: chosen.has(id) })), marketplaces: [...marketplaces] };
}

const untilTrusted = (what: string, { path }: Source): string =>
  `${what} in ${path} counts only once this project is trusted. Run \`annal trust\`.`;

function prefer(preferred: ModelSettings, { model, models, env }: ModelSettings): void {
  preferred.model = model ?? preferred.model;
  for (const [name, facts] of models) preferred.models.set(name, facts);
  Object.assign(preferred.env, env);
}

/** They are not committed, so a worktree has those of its main checkout, deny rules and all. */
function localSettingsOf(folder: string): string {
  const pathIn = (base: string): string => join(base, '.claude/settings.local.json');
  return pathIn(isFile(pathIn(folder)) ? folder : repositoryOf(folder));
}

function sourcesOf(where: Where): Source[] {
  const { userHome, home, project, cwd, trusted } = where;
  const ownHome = realPath(userHome);
  const userFolders = new Set([claudeFolder(where), join(userHome, '.annal'), home]);
  const user = [...userFolders].map((base) => ({
    path: join(base, 'settings.json'),
    base,
    isProject: false,
    mayGrant: true,
  }));
  const projects = foldersDownFrom(project, cwd).flatMap((base) => {
    // In the home folder, `.claude` is the user's own, and its settings.json is listed above.
    const isHome = base === ownHome;
    const paths = [...(isHome ? [] : [join(base, '.claude/settings.json')]), localSettingsOf(base)];
    return paths.map((path) => ({ path, base, isProject: true, mayGrant: trusted || isHome }));
  });
  return [...user, ...projects];
}

const loosens = (mode: PermissionMode | undefined, current: PermissionMode): boolean =>
  mode !== undefined && STRICTEST_FIRST.indexOf(mode) > STRICTEST_FIRST.indexOf(current);

function merge(settings: Settings, file: SettingsFile, source: Source, cwd: string, takesPath: TakesPath): void {
  const rebased = (text: string, alsoRelative: boolean): string => {
    const rule = parseRule(text);
    return rule && takesPath(rule.tool) ? rebase(rule, source.base, alsoRelative) : text;
  };
  if (file.mode && (source.mayGrant || !loosens(file.mode, settings.mode))) settings.mode = file.mode;
  if (source.mayGrant) settings.allow.push(...file.allow.map((rule) => rebased(rule, false)));
  // A project's `Read(./.env)` must hold for a session in a subfolder too, so a guard keeps both readings.
  const readings = (rule: string): string[] =>
    source.base === cwd ? [rule] : [...new Set([rule, rebased(rule, source.isProject)])];
  settings.ask.push(...file.ask.flatMap(readings));
  settings.deny.push(...file.deny.flatMap(readings));
}

/** Makes absolute a pattern that starts with one `/`, and if asked, one that starts from the session's directory. */
function rebase({ text, tool, pattern }: Rule, base: string, alsoRelative: boolean): string {
  if (!pattern || /^(\/\/|~\/|~$)/.test(pattern)) return text;
  const isRebased = pattern.startsWith('/') || (alsoRelative && /\/./.test(pattern));
  return isRebased ? `${tool}(${patternForPath(base)}/${pattern.replace(/^\.?\//, '')})` : text;
}
