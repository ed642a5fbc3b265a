import type { Conditions } from '../../../shared/conditions.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { Skill } from '../../../shared/events/skill.ts';
import type { Model } from '../../../shared/events/values.ts';
import { folderOf } from '../../core/expansion/values.ts';
import { type Session, setupOf } from '../../core/session.ts';
import type { BlobCache } from '../../files/blob-cache.ts';
import { isSkillCopy, skillCopyFolder } from '../../files/home-folders.ts';
import type { McpTools } from '../../mcp/servers.ts';
import { RequestWriter } from '../../models/request-writer.ts';
import type { FolderInstructions } from '../../project/instructions.ts';
import type { ProjectScan } from '../project-scan.ts';
import type { Resources } from '../resources.ts';
import type { Variables } from '../secrets.ts';

/** What a client brought with its prompt. It is held in memory until that turn ends or pauses, and never stored. */
export type Sender = Readonly<
  Variables & {
    command: string;
    conditions: Conditions;
    /** Its values of `--mcp-config`, of which the log holds only those with no credential. */
    mcpConfigs: string[];
    /** The client's directory. */
    cwd: string;
    /** The directory that the session moves to with this prompt. */
    moveTo: string | null;
    /** For a fork, its parent's model. */
    model: Model | null;
    /** For a rerun, what to run. */
    rerun: { skill: Skill; arguments: string } | null;
  }
>;

/** What the daemon read for a prompt's turn. A prompt that only cancels has no `model` and no `mcp`. */
export type Preparation = {
  /** The inputs that record it, and the `seq` after which they still hold. */
  inputs: Fact[];
  after: number | null;
  model: Model | null;
  scan: ProjectScan;
  mcp: McpTools | null;
  instructions?: FolderInstructions;
};

/** A prompt that is queued or running here. It is prepared anew if it had to wait. */
export type HeldPrompt = { readonly sender: Sender; preparation: Preparation };

export type Recording = { input: Fact; held?: HeldPrompt };

/** The resources, and the way to a turn's subagents. That stays open while the daemon stops, so that they end too. */
export type Driving = Resources & {
  subagents: {
    state(id: string): Promise<Session>;
    /** Commits what `make` returns. `onWait` is called each time that another machine has the session. */
    record(
      id: string,
      command: string,
      make: (state: Session) => Recording[],
      onWait: () => Promise<void>,
    ): Promise<void>;
  };
};

/** What an effect works with. Nothing is `held` while a turn is being closed after a crash. */
export type EffectContext = Driving & {
  state: Session;
  blobs: BlobCache;
  epoch: number;
  held: HeldPrompt | undefined;
  writers: Writers;
  signal: AbortSignal;
  /** Commits an input while the effect goes on, and gives its `seq`. It throws once the effect is no longer wanted. */
  record(input: Fact): Promise<number>;
};

export function heldBy({ held, state }: EffectContext): HeldPrompt {
  if (!held) throw new Error(`session ${state.id} needs a client at event ${state.seq}, and has none`);
  return held;
}

/** What is cached of one session's requests: their encodings, and the body that is recorded and not yet sent. */
export class Writers {
  /** Of the session's own conversation, as against a forked skill's. */
  readonly main = new RequestWriter();
  unsent: { model: Model; body: Buffer } | null = null;
  #forked = { run: '', writer: new RequestWriter() };

  of(run: string | null): RequestWriter {
    if (run === null) return this.main;
    if (this.#forked.run !== run) this.#forked = { run, writer: new RequestWriter() };
    return this.#forked.writer;
  }
}

/** The session at the top of its tree, which is its own unless it is a subagent. */
export const rootIdOf = (state: Session): string => setupOf(state).descent?.root ?? state.id;

/** The recorded skill folders that reruns have made for it. A fork goes on with its parent's. */
export function skillCopiesOf({ home, state }: EffectContext): string[] {
  const ofRuns = state.flow.runs.map(({ skill }) => folderOf(skill)).filter((folder) => isSkillCopy(home, folder));
  return [...new Set([skillCopyFolder(home, rootIdOf(state)), ...ofRuns])];
}
