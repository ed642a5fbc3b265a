import type { Fold } from '../../../shared/descriptions.ts';
import { escapeControls } from '../../../shared/escape.ts';
import { alterationOf, type RunRecord, type SkillText } from '../../../shared/overview.ts';
import type { Moment } from '../../../shared/page/timeline.ts';
import { consent, joined, paramRows, spentOn, stepRows, utc, withRefusals } from '../../../shared/wording.ts';
import type { Report } from './report.ts';

const longestRun = (text: string): number =>
  (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);

/** Recorded text goes only in code spans and fences: there a renderer makes no link, image or HTML of it. */
function code(text: string): string {
  const line = escapeControls(text).replaceAll('\n', ' ');
  const ticks = '`'.repeat(longestRun(line) + 1);
  const pad = ticks.length > 1 ? ' ' : '';
  return line.trim() === '' ? '' : `${ticks}${pad}${line}${pad}${ticks}`;
}

function fenced(text: string, language = 'text'): string {
  const fence = '`'.repeat(Math.max(3, longestRun(text) + 1));
  return `${fence}${language}\n${escapeControls(text.replaceAll('\r\n', '\n')).trimEnd()}\n${fence}`;
}

const blocks = (...parts: (string | false | undefined)[]): string => `${parts.filter(Boolean).join('\n\n')}\n\n`;

const list = (items: [label: string, value: string][]): string =>
  items.map(([label, value]) => `- ${label}: ${code(value)}`).join('\n');

function table([head, ...rows]: string[][]): string | false {
  // Renderers disagree on whether a bar after two backslashes ends the cell, so a bar only ever has one.
  const row = (cells: string[]): string =>
    `| ${cells.map((cell) => code(cell).replace(/\\*\|/g, '\\|')).join(' | ')} |`;
  return (
    head !== undefined && [`| ${head.join(' | ')} |`, `|${'---|'.repeat(head.length)}`, ...rows.map(row)].join('\n')
  );
}

function runSection(run: RunRecord): string {
  const { view, phases } = run;
  const facts: [string, string][] = [
    ['Started', `${utc(view.started)} by the ${view.invoked_by}, at #${run.seq}`],
    [
      'Phases',
      withRefusals(phases.map(({ phase, reported }) => (reported ? `${phase} (reported)` : phase)).join(' → '), view),
    ],
    ['Subagent', run.subagent ?? ''],
    ['Arguments', view.arguments],
    ['Consent', view.confirmed ? `${consent(view.confirmed)}, at #${view.confirmed.seq}` : ''],
    ['Skill SHA-256', view.skill_sha256],
    ['Spent', spentOn(view)],
    ...view.outputs.map(({ path, sha256 }): [string, string] => ['Output', `${path} (SHA-256 ${sha256})`]),
  ];
  return blocks(
    `### ${code(`/${view.skill}`)}, run ${view.id}`,
    list(facts.filter(([, value]) => value)),
    table(paramRows(view.params)),
    table(stepRows(view.steps, utc)),
  );
}

const skillSection = ({ run, text }: SkillText): string =>
  blocks(
    `### ${code(run.view.path)}`,
    `SHA-256 ${code(run.view.skill_sha256)}${alterationOf(run)}`,
    fenced(text, 'markdown'),
  );

const foldBlock = ({ label, text, diff }: Fold): string => `${code(label)}\n\n${fenced(text, diff && 'diff')}`;

/** A subagent's events are quoted, once for each level. */
function momentSection({ event, description, redacted, depth }: Moment): string {
  const { kind, title, detail, text, folds = [] } = description;
  const line = joined(`${code(title)} ${code(detail)}`.trim(), redacted && 'redacted');
  const head =
    kind === 'prompt' && depth === 0
      ? `### #${event.seq} ${line} · ${code(utc(event.time))}`
      : `**#${event.seq}** ${line}`;
  const section = blocks(head, text && fenced(text), ...(kind === 'note' ? [] : folds.map(foldBlock)));
  const quote = '> '.repeat(depth);
  return depth === 0 ? section : blocks(quote + section.trimEnd().replaceAll('\n', `\n${quote}`));
}

export async function* markdownOf(report: Report): AsyncGenerator<string> {
  const { head, faults } = report.verification;
  const faultList = list(faults.map(({ seq, message }) => [`Fault${seq ? ` at #${seq}` : ''}`, message]));
  yield blocks(`# ${code(report.title)}`, `${report.verdict}. Head: ${code(head ?? 'none')}`, faultList);
  yield blocks(list([...report.facts, ...report.totals]));
  if (report.runs.length > 0) yield blocks('## Runs');
  for (const run of report.runs) yield runSection(run);
  if (report.runs.length > 0) yield blocks('## Skills');
  for await (const skill of report.skills()) yield skillSection(skill);
  yield blocks('## Timeline');
  for await (const page of report.timeline()) yield page.map(momentSection).join('');
}
