import type { Target } from '../../../shared/protocol/methods.ts';
import type { SkillView } from '../../../shared/protocol/views.ts';
import type { Client } from '../../connection/client.ts';
import type { Block } from '../../conversation/view.ts';
import type { Picker } from '../picker.ts';
import type { PromptSender } from '../prompt-sender.ts';

/** What one of the UI's own commands can use. */
export type CommandContext = {
  client: Client;
  sender: PromptSender;
  skills: readonly SkillView[];
  cwd: string;
  /** Shows another session in place of this one. With null, a new one. */
  open(session: string | null): Promise<void>;
  /** Leaves this session for a copy of it, which the next prompt makes, and puts `draft` in the editor. */
  fork(target: Target, draft: string): Promise<void>;
  /** For what cannot wait until the command has ended. The command's own line comes first. */
  show(blocks: Block[]): void;
  pick(picker: Picker): Promise<string | null>;
  leave(): void;
};
