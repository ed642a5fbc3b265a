import type { PermissionMode } from '../../../shared/events/values.ts';
import type { RunView, StatusView } from '../../../shared/protocol/views.ts';
import { phaseOf } from '../../render/run.ts';
import { cost, oneLine, shortId } from '../../render/words.ts';
import type { Layout } from './blocks.ts';
import { dim } from './style.ts';
import { fit, hang, shortenPaths } from './text.ts';

export type Standing = { status: StatusView | null; nextModel: string | undefined; mode: PermissionMode | undefined };

const LONGEST_NAME = 30;
const LONGEST_VALUE = 40;

const size = (tokens: number): string =>
  tokens < 1e6 ? `${Math.round(tokens / 1000)}k` : `${Math.round(tokens / 1e5) / 10}M`;

function contextUse({ tokens, window }: NonNullable<StatusView['context']>): string {
  return `context ${Math.round((100 * tokens) / window)}% of ${size(window)}`;
}

function phase(runs: readonly RunView[]): string | undefined {
  const run = runs.find(({ ended }) => ended === null) ?? runs.at(-1);
  return run && `${run.skill}${runs.length > 1 ? ` +${runs.length - 1}` : ''}: ${phaseOf(run)}`;
}

function values(runs: readonly RunView[], layout: Layout): string[] {
  const described = runs.flatMap(({ params, missing }) => [
    ...Object.entries(params).map(([name, { value, source }]) => {
      return `${oneLine(name)}=${fit(oneLine(shortenPaths(String(value), layout)), LONGEST_VALUE)} (${source})`;
    }),
    ...missing.map((name) => `${oneLine(name)} (missing)`),
  ]);
  return [...new Set(described)];
}

/** The session, its model, phase and context use; and while a flow is open, its values. */
export function standingLines({ status, nextModel, mode }: Standing, layout: Layout): string[] {
  const runs = status?.runs ?? [];
  const parts = [
    status ? fit(oneLine(status.name ?? shortId(status.id)), LONGEST_NAME) : 'new session',
    oneLine(nextModel ?? status?.model ?? 'default model'),
    oneLine(phase(runs) ?? ''),
    status?.context && contextUse(status.context),
    status?.total_cost_usd && cost(status.total_cost_usd),
    mode !== 'default' && mode,
  ];
  const open = runs.filter(({ ended }) => ended === null);
  return [parts.filter(Boolean), values(open, layout)]
    .filter((line) => line.length > 0)
    .flatMap((line) => hang('  ', line.join(' · '), layout.width))
    .map(dim);
}
