import { clip } from '../../../shared/escape.ts';
import type { Item } from '../../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import { answeringCommand, describeCall, describeTodos, joined } from '../../../shared/wording.ts';
import { type Block, ConversationView } from '../../conversation/view.ts';
import { printNote, warn } from '../../terminal/output.ts';

function newsIn(block: Block): string | null {
  if (block.kind === 'output') return `output: ${block.path}`;
  if (block.kind === 'note' && block.topic === 'notice') return `annal: ${block.text}`;
  return block.kind === 'note' && (block.topic === 'phase' || block.topic === 'progress') ? block.text : null;
}

function detailIn(block: Block): string | null {
  if (block.kind === 'call') return `• ${describeCall(block.tool)}`;
  if (block.kind === 'note') return block.topic === 'retry' || block.topic === 'compaction' ? clip(block.text) : null;
  if (block.kind === 'todos') return `• ${describeTodos(block.todos)}`;
  if (block.kind !== 'result') return null;
  const call = describeCall(block.tool);
  if (block.outcome === 'done') return block.spent === undefined ? null : `  ${joined(`${call} done`, block.spent)}`;
  return block.outcome === 'refused' ? `• ${call} refused: ${clip(block.output)}` : `  ${call} failed`;
}

/** What stderr gets of a turn's conversation, in every format. `detailed` adds tool calls, subagents, to-dos and retries. */
export function commentary(detailed: boolean): { item(item: Item): void; end(end: TurnEnd): void } {
  const conversation = new ConversationView();

  function tell(blocks: Block[]): void {
    for (const block of blocks) {
      const line = newsIn(block) ?? (detailed ? detailIn(block) : null);
      if (line !== null) printNote(line);
    }
  }

  return {
    item: (item) => tell(conversation.take(item)),
    end({ exit, error, result }) {
      tell(conversation.endsOfFlows(result.runs));
      if (error !== null) warn(error);
      else if (exit === 130) warn('cancelled.');
      if (exit === 3 && result.question) printNote(answeringCommand(result.question));
    },
  };
}
