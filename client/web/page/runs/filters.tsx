// The filters of the list of runs, which live in the address.
import { X } from 'lucide-react';
import { type ReactElement, useEffect, useEffectEvent, useState } from 'react';
import { useSearchParams } from 'wouter';
import { spanMs } from '../../../../shared/duration.ts';
import { refusal } from '../../../../shared/errors.ts';
import { PHASES } from '../../../../shared/runs.ts';
import type { Params } from '../link.ts';

const NAMES = ['skill', 'phase', 'period', 'user', 'value', 'session'] as const;
const PERIODS: Record<string, string> = {
  '24h': 'Last 24 hours',
  '7d': 'Last 7 days',
  '30d': 'Last 30 days',
  '90d': 'Last 90 days',
};
const TYPING_MS = 300;

export type Chosen = Partial<Record<(typeof NAMES)[number], string>>;

export function useChosen(): Chosen {
  const [query] = useSearchParams();
  return Object.fromEntries(NAMES.flatMap((name) => (query.get(name) ? [[name, query.get(name)]] : [])));
}

/** Sets one name of the address's query, or takes it away. */
export function useChoose(): (name: string, value: string) => void {
  const [, setQuery] = useSearchParams();
  return (name, value) => {
    const query = new URLSearchParams(location.search);
    if (value) query.set(name, value);
    else query.delete(name);
    setQuery(query, { replace: true });
  };
}

/** A period is a span that ends now, or one day. */
function timesOf(period: string): { since: string; until?: string } {
  const span = new Date(Date.now() - (spanMs(period) ?? Number.NaN)).toJSON();
  if (span) return { since: span };
  const [since, until] = ['00:00', '23:59:59.999'].map((time) => new Date(`${period}T${time}`).toJSON());
  if (since && until) return { since, until };
  throw refusal(`"${period}" is no period. Give a span such as 7d, or a day such as 2026-03-31.`);
}

function assignment(typed: string): { name: string; value: string } {
  const [, name, value] = /^\s*([^=\s]+)\s*=(.*\S.*)$/s.exec(typed) ?? [];
  if (name && value) return { name, value };
  throw refusal('to filter by a value, give its name too, such as goal=trend.');
}

export const filterOf = ({ period, value, ...rest }: Chosen): Params<'runs'> => ({
  ...rest,
  ...(period && timesOf(period)),
  ...(value && { params: [assignment(value)] }),
});

type ChoiceProps = {
  name: keyof Chosen;
  label: string;
  any: string;
  options: string[];
  names?: Record<string, string>;
};

function Choice({ name, label, any, options, names }: ChoiceProps): ReactElement {
  const [value, choose] = [useChosen()[name] ?? '', useChoose()];
  return (
    <label>
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={({ target }) => choose(name, target.value)}>
        {[...new Set(['', ...options, value])].map((option) => (
          <option key={option} value={option}>
            {option ? (names && Object.hasOwn(names, option) ? names[option] : option) : any}
          </option>
        ))}
      </select>
    </label>
  );
}

type TypedProps = { name: keyof Chosen; label: string; hint: string; whole?: RegExp };

/** It takes effect in a pause once what is typed is `whole`, and otherwise on Enter. */
function Typed({ name, label, hint, whole = /^/ }: TypedProps): ReactElement {
  const [value, choose] = [useChosen()[name] ?? '', useChoose()];
  const [typed, setTyped] = useState(value);
  const apply = useEffectEvent(() => (typed === '' || whole.test(typed)) && choose(name, typed));
  useEffect(() => setTyped(value), [value]);
  useEffect(() => {
    if (typed === value) return;
    const timer = setTimeout(apply, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed, value]);
  return (
    <label>
      <span>{label}</span>
      <input
        value={typed}
        placeholder={hint}
        spellCheck={false}
        autoCapitalize="none"
        onChange={({ target }) => setTyped(target.value)}
        onKeyDown={({ key }) => key === 'Enter' && choose(name, typed)}
      />
    </label>
  );
}

export function Filters({ skills }: { skills: string[] }): ReactElement {
  const [chosen, [, setQuery]] = [useChosen(), useSearchParams()];
  return (
    <search className="run-filters" aria-label="Filters">
      <Choice name="skill" label="Skill" any="All skills" options={skills} />
      <Choice name="phase" label="Phase" any="Any phase" options={PHASES} />
      <Choice name="period" label="Period" any="All time" options={Object.keys(PERIODS)} names={PERIODS} />
      <Typed name="user" label="User" hint="name" />
      <Typed name="value" label="Value" hint="name=value" whole={/\S.*=.*\S/} />
      {chosen.session && <Typed name="session" label="Session" hint="id or name" />}
      <button type="button" disabled={Object.keys(chosen).length === 0} onClick={() => setQuery({})}>
        <X /> Clear
      </button>
    </search>
  );
}
