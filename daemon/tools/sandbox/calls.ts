// What the sandbox means to a Bash call: whether it runs there, and what it is told.
import type { ToolSpec } from '../../../shared/events/session.ts';
import { matchesCommand } from '../../core/permissions/command-pattern.ts';
import type { Confined, ToolSandbox } from '../tool.ts';

export const LEAVING = 'dangerouslyDisableSandbox';

/** Bash as it is offered where a call may leave the sandbox. */
export function withWayOut(bash: ToolSpec): ToolSpec {
  const field = { type: 'boolean', description: 'Runs it outside the sandbox, which needs permission' };
  const properties = Object.assign({}, bash.input_schema.properties, { [LEAVING]: field });
  return { ...bash, input_schema: { ...bash.input_schema, properties } };
}

/** A line leaves with any one of its `commands`, and all of them then need permission. */
export function runsInside({ settings }: ToolSandbox, commands: readonly string[], asksToLeave: boolean): boolean {
  if (asksToLeave && !settings.may_leave)
    throw new Error(`Settings let no command leave the sandbox. Leave out ${LEAVING}.`);
  const patterns = settings.excluded.map((pattern) => (pattern.includes('*') ? pattern : `${pattern} *`));
  return !asksToLeave && !commands.some((command) => patterns.some((pattern) => matchesCommand(pattern, command)));
}

type Refusals = { note?: string; refused_hosts?: string[] };

/** For one command. What it was refused is known however it ends. */
export function confining(sandbox: ToolSandbox | undefined): Pick<ToolSandbox, 'confine'> & { refusals(): Refusals } {
  const { confine } = sandbox ?? {};
  let confined: Confined | undefined;
  return {
    ...(confine && { confine: async (...args) => (confined = await confine(...args)) }),
    refusals() {
      const refused_hosts = [...(confined?.refused ?? [])];
      const note = `The sandbox refused ${refused_hosts.join(', ')}. The user can allow a host in sandbox.network.allowedDomains.`;
      return refused_hosts.length > 0 ? { note, refused_hosts } : {};
    },
  };
}
