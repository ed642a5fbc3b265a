import { visibleWidth } from '@mariozechner/pi-tui';
import { oneLine } from '../../../shared/escape.ts';
import type { Effort, PermissionMode } from '../../../shared/events/values.ts';
import type { RunView, StatusView } from '../../../shared/protocol/views.ts';
import { cost, shortId } from '../../../shared/wording.ts';
import { phaseOf } from '../../terminal/views.ts';
import type { Layout } from './blocks.ts';
import { dim } from './style.ts';
import { fit, shortenPaths } from './text.ts';

type StatusFacts = {
  status: StatusView | null;
  nextModel: string | undefined;
  mode: PermissionMode;
  effort: Effort | undefined;
  sandbox?: boolean | undefined;
};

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

/** As many parts to a line as fit. */
function packed(parts: readonly string[], width: number): string[] {
  const lines: string[] = [];
  for (const part of parts) {
    const fits = lines.length > 0 && visibleWidth(`${lines.at(-1)} · ${part}`) <= width;
    lines.push(fits ? `${lines.pop()} · ${part}` : `  ${part}`);
  }
  return lines;
}

/** The session, its model, phase and context use; and while a flow is open, its values. */
export function standingLines({ status, nextModel, mode, effort, sandbox }: StatusFacts, layout: Layout): string[] {
  const runs = status?.runs ?? [];
  const parts = [
    status ? fit(oneLine(status.name ?? shortId(status.id)), LONGEST_NAME) : 'new session',
    oneLine(nextModel ?? status?.model ?? 'default model'),
    effort && `effort ${effort}`,
    oneLine(phase(runs) ?? ''),
    status?.context && contextUse(status.context),
    status?.total_cost_usd ? cost(status.total_cost_usd) : '',
    mode !== 'default' && mode,
    (sandbox ?? status?.sandbox) && 'sandbox',
  ];
  const open = runs.filter(({ ended }) => ended === null);
  const known = parts.flatMap((part) => part || []);
  return [known, values(open, layout)].flatMap((line) => packed(line, layout.width)).map(dim);
}
