// The permission mode that this tab has chosen for a session. Every prompt and answer from here carries it.
import type { ReactElement } from 'react';
import type { PermissionMode } from '../../../shared/events/values.ts';
import { link } from './link.ts';

const LABELS: [PermissionMode, string][] = [
  ['default', 'Ask first'],
  ['acceptEdits', 'Accept edits'],
  ['plan', 'Plan only'],
  ['dontAsk', 'Refuse, never ask'],
  ['bypassPermissions', 'Bypass permissions'],
];

const modeNamed = (name: string | null): PermissionMode | undefined => LABELS.find(([mode]) => mode === name)?.[0];

export const modeOf = (session: string): PermissionMode | undefined =>
  modeNamed(sessionStorage.getItem(`mode ${session}`));

export const keepMode = (session: string, mode: PermissionMode | undefined): void =>
  sessionStorage.setItem(`mode ${session}`, mode ?? '');

export const resumeRun = (run: string, session: string): Promise<unknown> =>
  link.request('resume', { run, options: { permission_mode: modeOf(session) }, detach: true });

type Props = { mode: PermissionMode | undefined; onChange(mode: PermissionMode | undefined): void };

export const ModeSelect = ({ mode, onChange }: Props): ReactElement => (
  <select aria-label="Permission mode" value={mode ?? ''} onChange={({ target }) => onChange(modeNamed(target.value))}>
    {mode === undefined && <option value="">Usual mode</option>}
    {LABELS.map(([name, label]) => (
      <option key={name} value={name}>
        {label}
      </option>
    ))}
  </select>
);
