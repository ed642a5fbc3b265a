import type { Fact } from '../../../shared/events/index.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Model } from '../../../shared/events/values.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import type { Session } from '../../core/session.ts';
import type { Masker } from '../../files/mask.ts';
import type { McpTools } from '../../mcp/servers.ts';
import type { Catalog } from '../../skills/catalog.ts';
import type { Resources } from '../runtime.ts';
import type { ModelLine } from './model.ts';

/** The client behind a prompt. It is held in memory until that prompt's turn ends or pauses, and never stored. */
export type Visit = {
  command: string;
  env: Environment;
  masker: Masker;
  /** The client's directory. */
  cwd: string;
  /** The directory that the session moves to with this prompt. */
  moveTo: string | null;
  /** For a fork, its parent's model. */
  model: Model | null;
  /** For a rerun, the skill to run. */
  skill: Skill | null;
  /** What preparing the prompt found, and the `seq` at which that still holds. */
  ready: { seq: number; inputs: Fact[] } | null;
  catalog: Catalog | null;
  mcp: McpTools | null;
};

/** What an effect works with. There is no `visit` while a turn is being closed after a crash. */
export type EffectContext = Resources & {
  state: Session;
  epoch: number;
  visit: Visit | undefined;
  line: ModelLine;
  signal: AbortSignal;
};

export function visitOf({ visit, state }: EffectContext): Visit {
  if (!visit) throw new Error(`session ${state.id} needs a client at event ${state.seq}, and has none`);
  return visit;
}
