// A session's sandbox, as its turn and its tools meet it.
import { mkdirSync } from 'node:fs';
import type { Sandbox } from '../../../shared/events/session.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import { policyOf, shelvesOf } from '../../core/calls/policy.ts';
import type { CallRequest } from '../../core/calls/state.ts';
import { setupOf } from '../../core/session.ts';
import type { ToolSandbox } from '../../tools/tool.ts';
import { type EffectContext, heldBy, type Preparation } from '../effects/context.ts';
import type { ProjectScan } from '../project-scan.ts';
import { aliasesOf, extraWritable, outsideOf, stockShelves, writableRoots } from './places.ts';

/** It throws what refuses the prompt. */
export async function requireSandbox(
  sandbox: Sandbox,
  scan: ProjectScan,
  home: string,
  { add_dirs = [] }: TurnOptions,
): Promise<void> {
  const writable = writableRoots({ ...scan, home }, [...add_dirs, ...extraWritable(sandbox)]);
  await (await import('../../tools/sandbox/system.ts')).workingSandbox(scan.preferences.env.PATH ?? '', writable);
}

export function sandboxPrompt({ allowed_domains: hosts }: Sandbox): string {
  const network = hosts.length > 0 ? `reaches only ${hosts.join(', ')}, by HTTP_PROXY` : 'has no network';
  return `# Sandbox
A command writes only in the project, the work and output folders and the session's own /tmp, and not to settings, skills or git's hooks and config. It does not see the user's home, and ${network}. What it starts ends with it, and another command cannot connect to it. /home/claude is the work folder and /mnt/user-data/outputs the output folder; attachments are in /mnt/user-data/uploads, and skills in /mnt/skills.`;
}

const stocked = new WeakSet<Preparation>();

/** `output` is the folder of the skill that is at work. */
export function sandboxFor(call: CallRequest, output: string, context: EffectContext): ToolSandbox | undefined {
  const { state, home } = context;
  const setup = setupOf(state);
  const { sandbox, folders, cwd } = setup;
  if (!sandbox) return undefined;
  const { preparation } = heldBy(context);
  const { readable, addedDirs } = policyOf(state);
  if (!stocked.has(preparation)) stockShelves(setup, readable, preparation.scan.catalog);
  stocked.add(preparation);
  for (const folder of [folders.work, output]) mkdirSync(folder, { recursive: true, mode: 0o700 });

  const roots = writableRoots({ cwd, project: folders.project, userHome: folders.home, home }, addedDirs);
  const real = [...roots, ...extraWritable(sandbox), folders.home, home];
  const aliases = aliasesOf(setup, output, real);
  const shown = [...real, ...readable, ...sandbox.allow_read, ...preparation.scan.plugins.map(({ root }) => root)];
  const place = { sandbox, roots, aliases, output };
  return {
    settings: sandbox,
    outside: (path) => (preparation.scan.catalog.contains(path) ? path : outsideOf(path, aliases, shown)),
    folders: [folders.work, folders.outputs, shelvesOf(folders).tmp],
    ...(call.sandboxed && {
      confine: async (...args) => (await import('./confine.ts')).confine(args, place, call, context),
    }),
  };
}
