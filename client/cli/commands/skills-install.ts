import { dirname } from 'node:path';
import type { Command } from 'commander';
import { oneLine } from '../../../shared/escape.ts';
import type { SkillChange, SkillPlan } from '../../../shared/protocol/views.ts';
import { count, shortId } from '../../../shared/wording.ts';
import type { Client } from '../../connection/client.ts';
import { printLines, warn } from '../../terminal/output.ts';
import { table } from '../../terminal/table.ts';
import { nonEmpty, repeated } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { examples, type JsonFlag, requireYes, show } from './parts.ts';

type Flags = { user?: true; yes?: true };

const VERBS = { add: ['Install', 'Installed'], update: ['Update', 'Updated'], remove: ['Remove', 'Removed'] } as const;

/** More than these would scroll those that need a look off the screen. */
const MOST_PLAIN = 3;

/** Adds `add`, `update` and `remove` to the `skills` command. */
export function defineInstalling(skills: Command, client: Client): void {
  const define = (name: string, description: string): Command =>
    skills
      .command(name)
      .description(description)
      .option('--user', 'for all of your projects, in ~/.agents')
      .option('-y, --yes', 'show it, but do not ask');

  async function carryOut(plan: SkillPlan, action: SkillChange['action'], { yes }: Flags): Promise<void> {
    const { id, changes, problems, trusted } = plan;
    const format = skills.opts<JsonFlag>();
    const [verb, done] = VERBS[action];
    show(plan, format, renderPlan);
    for (const problem of problems) warn(problem);
    if (changes.length > 0) {
      if (!yes)
        await requireYes(`${verb.toLowerCase()} ${subjectOf(changes)}`, async () => `${verb} ${subjectOf(changes)}?`);
      const { kept } = await ask(client, 'skills.apply', { plan: id });
      for (const copy of kept) warn(`the edited copy is kept in ${copy}`);
      if (!format.json) printLines([`${done} ${subjectOf(changes)}. The lock is ${plan.lock}`]);
      if (!trusted && changes.some(({ grants }) => grants.length > 0))
        warn('installing does not trust this project, and nothing listed is granted until you do: annal trust');
    }
    if (problems.length > 0) process.exitCode = 1;
  }

  define('add', 'install skills or a plugin, after showing what they would run')
    .argument('<source>', 'a folder, a git URL or owner/repo; the last two may end in #REF', nonEmpty)
    .option('--skill <name>', 'only this skill; may be repeated', repeated(nonEmpty))
    .option('--plugin <name>', 'this plugin, whole; may be repeated', repeated(nonEmpty))
    .addHelpText(
      'after',
      examples('annal skills add ../team-skills', 'annal skills add OWNER/REPO#v2 --skill pdf --user'),
    )
    .action(async (source: string, flags: Flags & { skill?: string[]; plugin?: string[] }) => {
      const { skill: skills, plugin: plugins, user } = flags;
      await carryOut(await ask(client, 'skills.add', { source, skills, plugins, user }), 'add', flags);
    });
  define('update', 'fetch installed skills and plugins again, after showing the diff')
    .argument('[names...]', 'default: all in the lock')
    .action(async (names: string[], flags: Flags) =>
      carryOut(await ask(client, 'skills.update', { names, user: flags.user }), 'update', flags),
    );
  define('remove', 'remove installed skills or plugins')
    .argument('<names...>', 'as the lock has them')
    .action(async (names: string[], flags: Flags) =>
      carryOut(await ask(client, 'skills.remove', { names, user: flags.user }), 'remove', flags),
    );
}

function subjectOf(changes: readonly SkillChange[]): string {
  const parts = ['skill', 'plugin'].flatMap((kind) => {
    const names = changes.filter((change) => change.kind === kind).map(({ name }) => name);
    return names.length === 0 ? [] : names.length === 1 ? `the ${kind} ${names[0]}` : count(names.length, kind);
  });
  return parts.join(' and ');
}

/** The diffs come first, so that what would be granted is next to the question. Nothing of that is cut short. */
function renderPlan({ changes, current, notes }: SkillPlan): string[] {
  const diffs = changes.flatMap(({ name, diff }) => (diff ? [`Changes to ${name}:`, diff] : []));
  const plain = changes.filter(({ action, grants, notes }) => action === 'add' && grants.length + notes.length === 0);
  const folded = plain.length > MOST_PLAIN ? plain : [];
  const names = folded.map(({ name }) => name).join(', ');
  const places = [...new Set(folded.map((change) => `${dirname(change.path)} ${describeSource(change)}`))].join('; ');
  return [
    ...diffs,
    ...(names
      ? [oneLine(`Install these in ${places}. None is granted a tool, or runs anything by itself:`), `  ${names}`, '']
      : []),
    ...changes.filter((change) => !folded.includes(change)).flatMap(renderChange),
    ...(current.length > 0 ? [`Up to date: ${current.join(', ')}`] : []),
    ...notes.map(oneLine),
  ];
}

const describeSource = ({ source, commit }: SkillChange): string =>
  `from ${source}${commit ? ` at ${shortId(commit)}` : ''}`;

function renderChange(change: SkillChange): string[] {
  const { action, kind, name, path, files, grants, notes } = change;
  const rows = grants.map((grant) => [
    action === 'update' && grant.is_new ? `NEW ${grant.kind}` : grant.kind,
    kind === 'plugin' && grant.file.endsWith('.md') ? `${grant.text}  (${grant.file})` : grant.text,
  ]);
  const none = action === 'remove' ? [] : ['It is granted no tools, and runs nothing by itself.'];
  const details = [
    `${count(files, 'file')} ${describeSource(change)}`,
    ...(rows.length > 0 ? table(rows) : none),
    ...notes,
  ];
  return [
    oneLine(`${VERBS[action][0]} the ${kind} ${name}: ${path}`),
    ...details.map((line) => `  ${oneLine(line)}`),
    '',
  ];
}
