import type { SessionConfigOption, SessionModeState } from '@agentclientprotocol/sdk';
import { refusal } from '../../shared/errors.ts';
import { clip } from '../../shared/escape.ts';
import type { PermissionMode } from '../../shared/events/values.ts';

export const MODE_OPTION = 'mode';

const MODES: { id: PermissionMode; name: string; description: string }[] = [
  { id: 'default', name: 'Ask', description: 'Asks before edits and commands' },
  { id: 'acceptEdits', name: 'Accept edits', description: "Edits the project's files unasked" },
  { id: 'plan', name: 'Plan', description: 'Changes nothing until you approve a plan' },
  { id: 'dontAsk', name: "Don't ask", description: 'Refuses whatever would need a question' },
  { id: 'bypassPermissions', name: 'Bypass permissions', description: 'Runs tools unasked; deny rules still hold' },
];

export function modeNamed(name: string): PermissionMode {
  const mode = MODES.find(({ id }) => id === name);
  if (!mode) throw refusal(`there is no mode "${clip(name)}". Choose from ${MODES.map(({ id }) => id).join(', ')}.`);
  return mode.id;
}

/** Some editors read `modes`, and others `configOptions`. */
export function modeState(mode: PermissionMode): { modes: SessionModeState; configOptions: SessionConfigOption[] } {
  const options = MODES.map(({ id, ...words }) => ({ value: id, ...words }));
  return {
    modes: { currentModeId: mode, availableModes: MODES },
    configOptions: [{ id: MODE_OPTION, name: 'Mode', category: 'mode', type: 'select', currentValue: mode, options }],
  };
}
