import type { Question } from '../../../shared/events/question.ts';
import { openRuns, restartableRuns } from '../flow/state.ts';
import type { Session } from '../session.ts';
import { activeTurn, openQuestion } from './state.ts';
import type { Prompt } from './turn.ts';

/** A message that the daemon acts on itself. */
export type Control = 'yes' | 'no' | 'cancel' | 'start_over' | 'compact';

/** A prompt, whether or not it has been stored yet. */
type Incoming = Pick<Prompt, 'text' | 'seen' | 'attachments'>;

const WORDS: [Control, string[]][] = [
  ['yes', ['yes', 'y', 'ok', 'confirm', '确认', '确认继续', '是', '是的', '好', '好的', '可以', '继续', 'да']],
  ['no', ['no', 'n', '否', '不', 'нет']],
  ['cancel', ['cancel', '/cancel', '取消', 'отмена']],
  ['start_over', ['start over', '/restart', '重新开始', 'начать заново']],
];
const LONGEST_CONTROL_MESSAGE = 100;

function wordOf(text: string): Control | undefined {
  if (text.length > LONGEST_CONTROL_MESSAGE) return undefined;
  const plain = text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s.!?,;:。、~]+$/u, '')
    .trim()
    .replace(/\s+/g, ' ');
  return WORDS.find(([, words]) => words.includes(plain))?.[0];
}

export const saysYes = (text: string): boolean => wordOf(text) === 'yes';

/** What follows `/compact`, or null if the prompt is something else. */
export function compactionFocus({ text }: Pick<Prompt, 'text'>): string | null {
  const command = /^\s*\/compact(?:\s|$)/.exec(text);
  return command && text.slice(command[0].length).trim();
}

export const isCompaction = (prompt: Pick<Prompt, 'text'>): boolean => compactionFocus(prompt) !== null;

/** The open question, if it was already open when the prompt arrived. */
export function questionSeenBy({ turns }: Session, prompt: Incoming): Question | null {
  const question = openQuestion(turns);
  return question && question.seq <= prompt.seen ? question.asked : null;
}

export function controlOf(state: Session, prompt: Incoming): Control | null {
  if (isCompaction(prompt)) return 'compact';
  const word = wordOf(prompt.text);
  if (!word) return null;
  if (word === 'yes' || word === 'no') {
    const kind = questionSeenBy(state, prompt)?.kind;
    // A file sent with a yes changes what would be confirmed, so that message is an edit.
    const uploads = prompt.attachments.some(({ file }) => file !== null);
    return kind === 'permission' || (kind === 'confirm' && !uploads) ? word : null;
  }
  if (/^\s*[/／]/.test(prompt.text)) return word;
  if (openQuestion(state.turns)?.asked.kind === 'ask') return null;
  const runs = word === 'cancel' ? openRuns(state.flow) : restartableRuns(state.flow);
  return runs.length > 0 ? word : null;
}

/** Cancel and start over do not wait for the running turn, or in the queue. */
export function interruption(state: Session, prompt: Incoming): 'cancel_run' | 'start_over' | null {
  const control = controlOf(state, prompt);
  if (control === 'cancel') return 'cancel_run';
  return control === 'start_over' && restartableRuns(state.flow).length > 0 ? control : null;
}

export function nextPrompt(state: Session): Prompt | undefined {
  const { queue } = state.turns;
  return queue.find((prompt) => interruption(state, prompt)) ?? queue[0];
}

/** The prompt that the session is at work on: that of its turn, or else the next to be prepared. */
export const currentPrompt = (state: Session): Prompt | undefined =>
  activeTurn(state.turns)?.latest ?? nextPrompt(state);

/** Whether the prompt answers the paused turn's question, and so goes on with that turn and its flags. */
export function resumesTurn(state: Session, prompt: Incoming, startsWithSkill: boolean): boolean {
  const question = state.turns.turn?.paused ? questionSeenBy(state, prompt) : null;
  if (!question || startsWithSkill) return false;
  const control = controlOf(state, prompt);
  if (control) return control === 'yes' || control === 'no';
  // A skill that was typed and waits on an inline command has no model yet to pass other words to.
  return question.kind === 'ask' || state.turns.turn?.needsReply === true;
}
