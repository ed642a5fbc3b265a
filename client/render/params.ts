import type { Param, Params } from '../../shared/events/run.ts';

type Candidate = Param['overrode'][number];

const origin = ({ source, seq }: Candidate): string => (seq === null ? source : `${source} #${seq}`);

const overridden = ({ overrode }: Param): string =>
  overrode.map((candidate) => `${candidate.value} (${origin(candidate)})`).join(', ');

/** `file=v2.csv (upload #12, over v1.csv (history #3))` */
export function describeParams(params: Params): string {
  const described = Object.entries(params).map(([name, param]) => {
    const over = param.overrode.length > 0 ? `, over ${overridden(param)}` : '';
    return `${name}=${param.value} (${origin(param)}${over})`;
  });
  return described.join(', ');
}

/** A head and a row for each value, or no rows if there are no values. */
export function paramRows(params: Params, missing: readonly string[]): string[][] {
  const rows = [
    ...Object.entries(params).map(([name, param]) => [name, String(param.value), origin(param), overridden(param)]),
    ...missing.map((name) => [name, '', 'missing', '']),
  ];
  return rows.length === 0 ? [] : [['NAME', 'VALUE', 'SOURCE', 'OVERRODE'], ...rows];
}
