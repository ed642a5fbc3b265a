// The results of `annal test`: for people, as JSON, and as JUnit's XML.
import { clip, escapeControls, oneLine } from '../../shared/escape.ts';
import { median } from '../../shared/median.ts';
import { totalCost } from '../../shared/usage.ts';
import { cost, count, joined } from '../../shared/wording.ts';
import { table } from '../terminal/table.ts';
import type { CaseResult } from './suite.ts';

type Tally = Record<CaseResult['status'], number>;
type ModelRow = Tally & {
  model: string;
  pass_rate: number | null;
  cost_usd: number | null;
  median_seconds: number | null;
};
export type Report = Tally & { cases: CaseResult[]; models: ModelRow[]; judge_cost_usd: number | null };

function tally(results: readonly CaseResult[]): Tally {
  const those = (wanted: string): number => results.filter(({ status }) => status === wanted).length;
  return { passed: those('passed'), failed: those('failed'), skipped: those('skipped') };
}

export function reportOf(cases: CaseResult[], models: string[]): Report {
  const rows = models.map((model): ModelRow => {
    const own = cases.filter((result) => result.model === model);
    const ran = own.filter(({ status }) => status !== 'skipped');
    return {
      model,
      ...tally(own),
      pass_rate: ran.length > 0 ? tally(own).passed / ran.length : null,
      cost_usd: totalCost(own.map(({ cost_usd }) => cost_usd)),
      median_seconds: median(ran.map(({ duration_ms }) => duration_ms / 1000)),
    };
  });
  return { ...tally(cases), cases, models: rows, judge_cost_usd: totalCost(cases.map((one) => one.judge_cost_usd)) };
}

const titleOf = ({ name, model, run, model_judged }: CaseResult): string =>
  joined(name, model, run > 1 && `run ${run}`, model_judged && 'model-judged');

const MARKS = { passed: 'ok  ', failed: 'FAIL', skipped: 'skip' };

export const resultLine = (result: CaseResult): string =>
  `${MARKS[result.status]}  ${oneLine(joined(result.skill, titleOf(result)))}`;

function failureLines({ file, failure, model_judged }: CaseResult): string[] {
  if (!failure) return [];
  return [
    `${file}${model_judged ? '' : `:${failure.line}`}, turn ${failure.turn}: ${clip(failure.say)}`,
    ...failure.mismatches.flatMap(({ key, expected, found }) => [
      `  ${key}`,
      `    expected  ${expected}`,
      `    found     ${found}`,
    ]),
    ...failure.notices.map((notice) => `  note: ${notice}`),
  ].map(oneLine);
}

export function reportLines({ cases, models, passed, failed, skipped, judge_cost_usd }: Report): string[] {
  const rows = models.map((row) => [
    row.model,
    `${row.passed} of ${row.passed + row.failed}`,
    row.pass_rate === null ? '' : `${Math.round(row.pass_rate * 100)}%`,
    cost(row.cost_usd),
    row.median_seconds === null ? '' : `${row.median_seconds.toFixed(1)} s`,
  ]);
  const judged = cases.filter(({ model_judged, status }) => model_judged && status !== 'skipped').length;
  return [
    ...cases.flatMap((result) => (result.status === 'failed' ? ['', resultLine(result), ...failureLines(result)] : [])),
    ...(rows.length > 0 ? ['', ...table([['MODEL', 'PASSED', 'RATE', 'COST', 'MEDIAN TIME'], ...rows])] : []),
    '',
    `${passed} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped as the budget ran out` : ''}.`,
    ...(judged > 0
      ? [`${count(judged, 'result')} model-judged, by ${models[0]?.model}, at a cost of ${cost(judge_cost_usd)}.`]
      : []),
  ];
}

/** XML has no way to write most control characters, or half of a surrogate pair. */
const xml = (text: string): string =>
  escapeControls(text.toWellFormed().replace(/[\ufffe\uffff]/g, '\ufffd')).replace(
    /[<>&"]/g,
    (sign) => `&#${sign.charCodeAt(0)};`,
  );

export function junitOf({ cases }: Report): string {
  const counts = (results: CaseResult[]): string =>
    `tests="${results.length}" failures="${tally(results).failed}" skipped="${tally(results).skipped}"`;
  const testcase = (result: CaseResult): string => {
    const { skill, file, status, failure, duration_ms } = result;
    const message = `turn ${failure?.turn}: ${failure?.mismatches.map(({ key }) => key).join(', ')}`;
    const inner = {
      passed: '',
      skipped: '<skipped message="the budget ran out"/>',
      failed: `<failure message="${xml(message)}">${xml(failureLines(result).join('\n'))}</failure>`,
    };
    const attributes = `name="${xml(titleOf(result))}" classname="${xml(skill)}" file="${xml(file)}" time="${duration_ms / 1000}"`;
    return `    <testcase ${attributes}>${inner[status]}</testcase>`;
  };
  const suites = [...new Set(cases.map(({ skill }) => skill))].flatMap((name) => {
    const own = cases.filter(({ skill }) => skill === name);
    return [`  <testsuite name="${xml(name)}" ${counts(own)}>`, ...own.map(testcase), '  </testsuite>'];
  });
  return ['<?xml version="1.0" encoding="UTF-8"?>', `<testsuites ${counts(cases)}>`, ...suites, '</testsuites>\n'].join(
    '\n',
  );
}
