import { statSync } from 'node:fs';
import { messageOf } from '../../../shared/errors.ts';
import { VERSION } from '../../../shared/installation.ts';
import { MB } from '../../../shared/limits.ts';
import type { Diagnosis } from '../../../shared/protocol/views.ts';
import { grouped } from '../../../shared/wording.ts';
import type { Caller } from '../../caller.ts';
import { maskerFor } from '../../files/mask.ts';
import { realPath } from '../../files/real-path.ts';
import { chooseModel } from '../../models/choose.ts';
import { readInstructions } from '../../project/instructions.ts';
import { skillsFrom } from '../../skills/catalog.ts';
import { keptFiles } from '../../store/sqlite/file-guard.ts';
import { databaseFile } from '../../store/sqlite/open.ts';
import { freeBytes } from '../../store/sqlite/reserve.ts';
import { scanProject } from '../project-scan.ts';
import type { Runtime } from '../sessions/sessions.ts';

type Finding = Omit<Diagnosis, 'name'>;

const LOW_MEGABYTES = 100;

const ok = (detail: string): Finding => ({ level: 'ok', detail });
const okUnless = (level: Diagnosis['level'], problems: readonly string[], detail: string): Finding =>
  problems.length > 0 ? { level, detail: problems.join('\n') } : ok(detail);

function diskOf(home: string): Finding {
  const megabytes = Math.floor(freeBytes(home) / MB);
  const free = `${grouped(megabytes)} MB free`;
  if (megabytes < LOW_MEGABYTES)
    return {
      level: megabytes < 1 ? 'error' : 'warning',
      detail: `only ${free}. Free some space, or prompts will be refused.`,
    };
  return okUnless(
    'warning',
    keptFiles(databaseFile(home)).map(
      (path) => `${path} is from a log that was replaced. Remove it once you do not need it.`,
    ),
    free,
  );
}

/** That there is none to be had is a fault only where it is on. */
async function checkSandbox({ home }: Runtime, { cwd, env }: Caller): Promise<Finding> {
  const isOn = (await scanProject(home, realPath(cwd), env).catch(() => null))?.sandbox;
  const { workingSandbox } = await import('../../tools/sandbox/system.ts');
  return workingSandbox(env.PATH ?? '', []).then(
    (program) => ok(`${isOn ? 'on' : 'off, until --sandbox'}; ${program} works`),
    (error: unknown) => ({
      level: isOn ? 'error' : 'ok',
      detail: `${isOn ? '' : 'off, and not to be had: '}${messageOf(error)}`,
    }),
  );
}

/** Each check, with the level of an error that it throws. None calls a model or starts an MCP server. */
const CHECKS: [string, Diagnosis['level'], (runtime: Runtime, caller: Caller) => Promise<Finding>][] = [
  ['program', 'error', async () => ok(`Annal ${VERSION} on Node ${process.versions.node}`)],
  [
    'home',
    'error',
    async ({ home }) =>
      okUnless(
        'error',
        statSync(home).mode & 0o077 ? [`other users can enter ${home}. Run chmod 700 on it.`] : [],
        home,
      ),
  ],
  ['disk', 'error', async ({ home }) => diskOf(home)],
  [
    'database',
    'error',
    async ({ store }) =>
      okUnless(
        'error',
        await store.check(),
        `${store.shared ? 'PostgreSQL' : 'SQLite'}, and sound. "annal verify" checks the record in it.`,
      ),
  ],
  [
    'model',
    'warning',
    async ({ home }, { cwd, env }) => {
      const scan = await scanProject(home, realPath(cwd), env).catch(() => null);
      const { name, provider, host } = chooseModel(scan?.preferences ?? { env }, {}, null);
      return ok(`${name}, from ${provider}${host && ` at ${host}`} (not contacted)`);
    },
  ],
  [
    'project',
    'error',
    async ({ home }, { cwd, env }) => {
      const scan = await scanProject(home, realPath(cwd), env);
      const warnings = [...scan.warnings, ...readInstructions(scan).warnings];
      return okUnless(
        'warning',
        warnings,
        `${scan.project}, ${scan.trusted ? 'trusted' : 'not trusted'}, in ${scan.settings.mode} mode`,
      );
    },
  ],
  ['sandbox', 'error', checkSandbox],
  [
    'skills',
    'error',
    async ({ home }, { cwd, env }) => {
      const catalog = await skillsFrom(home, cwd, env);
      return okUnless(
        'warning',
        catalog.installed.flatMap(({ summary }) => summary.broken ?? []),
        `${catalog.views().length} found, none broken`,
      );
    },
  ],
];

export async function diagnose(runtime: Runtime, caller: Caller): Promise<Diagnosis[]> {
  const found = CHECKS.map(async ([name, level, check]) => ({
    name,
    ...(await check(runtime, caller).catch((error: unknown) => ({ level, detail: messageOf(error) }))),
  }));
  return maskerFor(caller.env).json(await Promise.all(found));
}
