import type { Question } from '../../../shared/events/question.ts';
import { openRuns, restartableRuns } from '../flow/state.ts';
import { fold } from '../flow/values.ts';
import { RULES_VERSION, rulesOf } from '../rules.ts';
import type { Session } from '../session.ts';
import { activeTurn, openQuestion } from './state.ts';
import type { Prompt } from './turn.ts';

/** A message that the daemon acts on itself. */
export type Control = 'yes' | 'no' | 'cancel' | 'start_over' | 'compact' | 'shell' | 'leave';

/** A prompt, whether or not it has been stored yet. */
type Incoming = Pick<Prompt, 'text' | 'seen' | 'rules' | 'attachments' | 'options' | 'resume'>;

const WORDS: [Control, string[]][] = [
  ['yes', ['yes', 'y', 'ok', 'confirm', '确认', '确认继续', '是', '是的', '好', '好的', '可以', '继续', 'да']],
  ['no', ['no', 'n', '否', '不', 'нет']],
  ['cancel', ['cancel', '/cancel', '取消', 'отмена']],
  ['start_over', ['start over', '/restart', '重新开始', 'начать заново']],
];
const POLITE_WORDS: typeof WORDS = [
  ['yes', ['approve', 'approved', 'i approve', 'confirmed', 'go ahead', 'proceed', 'okay', 'yeah', 'yep', 'sure']],
  ['yes', ['同意', '我同意', '确定', '批准', '行', '没问题', '確認', '確定', '繼續']],
  ['yes', ['подтверждаю', 'согласен', 'согласна', 'хорошо', 'ок', 'продолжай', 'продолжить']],
  ['no', ['nope', 'reject', '不同意', '不要', '不用', '不行', '拒绝']],
  ['cancel', ['отменить', 'отмени']],
  ['start_over', ["let's start over", 'start again', '从头开始', '重来', '重新来', '重新開始']],
  ['start_over', ['начни заново', 'начнём заново', 'начнем заново', 'начать сначала', 'начни сначала']],
];

const PLEASE =
  /^(?:(?:please|пожалуйста|давай|давайте)(?: |$)|请|請|麻烦)|(?:(?:^| )(?:please|thanks|thank you|пожалуйста|спасибо)|吧|谢谢)$/gu;

/** These put a question, or ask the other side to check. */
const ASKS = /\?|是吧|(?:please |[请請])(?:confirm|approve|确认|確認|确定|確定|批准)/u;

const LONGEST_CONTROL_MESSAGE = 100;

const meaningOf = (words: typeof WORDS, text: string): Control | undefined =>
  words.find(([, spellings]) => spellings.includes(text))?.[0];

function wordOf({ text, rules }: Pick<Prompt, 'text' | 'rules'>): Control | undefined {
  if (text.length > LONGEST_CONTROL_MESSAGE) return undefined;
  const folded = fold(text).replace(/\s+/g, ' ');
  const exact = meaningOf(WORDS, folded.replace(/[\s.!?,;:。、~]+$/u, '').trim());
  if (exact || !rulesOf({ rules }).politeWords || ASKS.test(folded)) return exact;
  // Every clause must say the same, or only be polite: "yes, go ahead, please", but not "yes, but not yet".
  const clauses = folded
    .replaceAll('’', "'")
    .split(/[.!,;:。、~]/u)
    .map((clause) => clause.trim().replace(PLEASE, ''));
  const [first, ...others] = clauses.filter(Boolean).map((clause) => meaningOf([...WORDS, ...POLITE_WORDS], clause));
  return others.every((other) => other === first) ? first : undefined;
}

export const saysYes = (text: string): boolean => wordOf({ text, rules: RULES_VERSION }) === 'yes';

/** What follows `/compact`, or null if the prompt is something else. */
export function compactionFocus({ text }: Pick<Prompt, 'text'>): string | null {
  const command = /^\s*\/compact(?:\s|$)/.exec(text);
  return command && text.slice(command[0].length).trim();
}

export const isCompaction = (prompt: Pick<Prompt, 'text' | 'options'>): boolean =>
  !prompt.options.shell && compactionFocus(prompt) !== null;

/** Its turn asks for no reply, and leaves a paused one as it is. */
export const isAside = (prompt: Prompt): boolean =>
  Boolean(prompt.options.shell || prompt.options.leaves) || isCompaction(prompt);

/** The open question, if it was already open when the prompt arrived. */
export function questionSeenBy({ turns }: Session, prompt: Incoming): Question | null {
  const question = openQuestion(turns);
  return question && question.seq <= prompt.seen && !prompt.options.steer ? question.asked : null;
}

export function controlOf(state: Session, prompt: Incoming): Control | null {
  if (prompt.options.leaves) return 'leave';
  if (prompt.options.shell) return 'shell';
  if (isCompaction(prompt)) return 'compact';
  const word = wordOf(prompt);
  if (!word || (prompt.options.steer && openQuestion(state.turns))) return null;
  if (word === 'yes' || word === 'no') {
    const kind = questionSeenBy(state, prompt)?.kind;
    // A file sent with a yes changes what would be confirmed, so that message is an edit.
    const uploads = prompt.attachments.some(({ file }) => file !== null);
    return kind === 'permission' || kind === 'plan' || ((kind === 'confirm' || kind === 'approve') && !uploads)
      ? word
      : null;
  }
  // A subagent is stopped through its parent.
  if (state.workspace.setup?.descent) return null;
  if (/^\s*[/／]/.test(prompt.text)) return word;
  if (openQuestion(state.turns)?.asked.kind === 'ask') return null;
  const runs = word === 'cancel' ? openRuns(state.flow) : restartableRuns(state.flow);
  return runs.length > 0 ? word : null;
}

export const answerOf = (control: Control | null): 'yes' | 'no' | 'text' =>
  control === 'yes' || control === 'no' ? control : 'text';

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
  if (!question || startsWithSkill || prompt.resume) return false;
  const control = controlOf(state, prompt);
  if (control) return control === 'yes' || control === 'no';
  // A skill that was typed and waits on an inline command has no model yet to pass other words to.
  return question.kind === 'ask' || question.agent !== undefined || state.turns.turn?.needsReply === true;
}
