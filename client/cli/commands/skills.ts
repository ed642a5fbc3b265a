import type { Command } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import { oneLine } from '../../../shared/escape.ts';
import type { Results } from '../../../shared/protocol/methods.ts';
import type { SkillView } from '../../../shared/protocol/views.ts';
import { count } from '../../../shared/wording.ts';
import type { Client } from '../../connection/client.ts';
import { printLines } from '../../terminal/output.ts';
import { listing, section } from '../../terminal/table.ts';
import { folder, nonEmpty, repeated } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { examples, type JsonFlag, jsonOption, show } from './parts.ts';
import { defineInstalling } from './skills-install.ts';

export function defineSkills(command: Command, client: Client): void {
  command
    .description('list the skills seen from here; check, install or start one')
    .option('--plugin-dir <dir>', "list this plugin's too; may be repeated", repeated(folder))
    .addOption(jsonOption())
    .addHelpText(
      'after',
      examples('annal skills new release-notes', 'annal skills check .claude/skills/release-notes'),
    );
  command
    .command('check')
    .description('lint skills, and compare installed ones with their lock; exit 1 on an error')
    .argument('[path]', "a skill's name, a SKILL.md, or a folder of skills (default: those seen from here)", nonEmpty)
    .action(async (path: string | undefined) => {
      const report = await ask(client, 'skills.check', { path });
      if (report.findings.some(({ level }) => level === 'error')) process.exitCode = 1;
      show(report, command.opts<JsonFlag>(), renderFindings);
    });
  command
    .command('new')
    .description('write a skill to start from')
    .argument('<name>', 'lower-case letters, digits and hyphens')
    .action(async (name: string) => {
      const { path } = await ask(client, 'skills.new', { name });
      printLines([`Wrote ${path}`, `Try it: annal --model echo -p /${name}`, `Test it: annal test ${name}`]);
    });
  defineInstalling(command, client);
  // The flag is this command's own, so commander lists it under none of those below.
  for (const below of command.commands)
    if (below.name() !== 'new') below.addHelpText('after', '\nWith --json it prints JSON, for scripts.');
  // Set last, since subcommands inherit it.
  command.allowExcessArguments().action(async (flags: JsonFlag & { pluginDir?: string[] }) => {
    const [word] = command.args;
    if (word !== undefined)
      throw refusal(`unknown command "skills ${word}". Use skills, or skills check, new, add, update or remove.`);
    show(await ask(client, 'skills', { plugin_dirs: flags.pluginDir }), flags, renderSkills);
  });
}

function renderSkills(skills: SkillView[]): string[] {
  const rows = skills.map(({ name, scope, description }) => [name, scope, description.replace(/\s+/g, ' ')]);
  const problems = skills.flatMap(({ name, problems }) => problems.map((problem) => oneLine(`${name}: ${problem}`)));
  return [...listing(['NAME', 'SCOPE', 'DESCRIPTION'], rows, 'No skills.'), ...section('Problems', problems)];
}

function renderFindings({ checked, findings }: Results['skills.check']): string[] {
  const errors = findings.filter(({ level }) => level === 'error').length;
  return [
    ...findings.flatMap(({ path, line, level, message, fix }) => [`${path}:${line}: ${level}: ${message}`, `  ${fix}`]),
    `Checked ${count(checked, 'skill')}: ${count(errors, 'error')}, ${count(findings.length - errors, 'warning')}.`,
  ];
}

export function defineTrust(command: Command, client: Client): void {
  command
    .description("let this project's settings and skills grant tools, and its hooks and MCP servers run")
    .option('--revoke', 'take that back')
    .action(async ({ revoke }: { revoke?: true }) => {
      const { project, trusted, hooks } = await ask(client, 'trust', { revoke });
      const lines = hooks.map(({ event, matcher, runs, source }) =>
        oneLine(`${event}${matcher && ` (${matcher})`}: ${runs} — ${source}`),
      );
      printLines([
        `${project} is ${trusted ? 'now' : 'no longer'} trusted.`,
        ...section('Hooks that may now run', lines),
      ]);
    });
}

export function definePermissions(command: Command, client: Client): void {
  command
    .description('list the permission rules in force here, and where each comes from')
    .option('--revoke <rule>', 'drop one that was remembered for this project')
    .addOption(jsonOption())
    .addHelpText('after', examples("annal permissions --revoke 'Bash(npm test *)'"))
    .action(async (flags: JsonFlag & { revoke?: string }) => {
      const rules = await ask(client, 'permissions', { revoke: flags.revoke });
      show(rules, flags, () =>
        listing(
          ['EFFECT', 'RULE', 'SOURCE'],
          rules.map(({ effect, rule, source }) => [effect, rule, source]),
          'No rules.',
        ),
      );
    });
}
