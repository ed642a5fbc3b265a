import type { Persona } from '../../../shared/events/persona.ts';
import type { Effort } from '../../../shared/events/values.ts';

/** An agent as its file, a flag or Annal itself defines it. */
export type AgentDefinition = {
  persona: Persona;
  /** On one line. */
  description: string;
  /** Its system prompt; null for Annal's own. */
  prompt: string | null;
  /** Whether it is given the project's instruction files. */
  instructed: boolean;
  /** Null for its parent's. */
  model: string | null;
  effort?: Effort | undefined;
  /** The skills whose bodies it is given. */
  skills: string[];
  background: boolean;
  /** For the user, each time that it starts: what it asks for and does not get. */
  warnings: string[];
};

const builtIn = (name: string, description: string, job: string | null): AgentDefinition => ({
  persona: { name, tools: null, disallowed_tools: job ? ['Edit', 'Write', 'Agent'] : [], hooks: [] },
  description,
  prompt:
    job &&
    `${job} Change no file, and run only commands that read. Name code as path:line, and say what you did not check.`,
  instructed: !job,
  model: null,
  skills: [],
  background: false,
  warnings: [],
});

export const BUILT_IN_AGENTS: readonly AgentDefinition[] = [
  builtIn('general-purpose', 'Any task, with all tools.', null),
  builtIn(
    'Explore',
    'Searches and reads code; cannot edit.',
    'You find things in a project. Search widely, with several calls at once, and read what bears on the question.',
  ),
  builtIn(
    'Plan',
    'Studies the code and returns a plan; cannot edit.',
    'You plan a change to a project. Study the code that it touches, and give the steps in order, with their files and risks.',
  ),
];

/** `why` is for the user, if it had any. */
export function withoutHooks(agent: AgentDefinition, why: string): AgentDefinition {
  if (agent.persona.hooks.length === 0) return agent;
  return { ...agent, persona: { ...agent.persona, hooks: [] }, warnings: [...agent.warnings, why] };
}
