import type { Question } from '../../../shared/events/question.ts';
import type { OutgoingPrompt } from '../prompt-sender.ts';

/** `text` is what it sends. Typing its number or one of its `keys` picks it. */
type Choice = Pick<OutgoingPrompt, 'remember' | 'mode'> & {
  label: string;
  detail?: string | undefined;
  text: string;
  keys: string[];
};

const YES: Choice = { label: 'Yes', text: 'yes', keys: ['y', 'yes'] };
const NO: Choice = { label: 'No', text: 'no', keys: ['n', 'no'] };
const SKIP: Choice = { label: 'Skip it', text: 'skip', keys: ['s', 'skip'] };

const ACCEPT_EDITS: Choice = { ...YES, label: 'Yes, and accept edits from now on', keys: ['e'], mode: 'acceptEdits' };

/** A label is the model's text. Sent as the user's, it must not run a skill or a command, or attach a file. */
const isInert = (label: string): boolean => label.trim() !== '' && !/^\s*[/／!]|@/.test(label);

/** No stays third, so that the habit of a number never grants more. */
function permissionChoices({ rules, diff }: Extract<Question, { kind: 'permission' }>): Choice[] {
  if (rules.length === 0) return [YES, NO];
  const always = (remember: 'session' | 'project', key: string): Choice => ({
    ...YES,
    label: `Yes, and allow for this ${remember}`,
    detail: rules.join(', '),
    keys: [key],
    remember,
  });
  return diff === undefined
    ? [YES, always('session', 'a'), NO, always('project', 'p')]
    : [YES, ACCEPT_EDITS, NO, always('session', 'a'), always('project', 'p')];
}

/** `step` counts the parts of an `ask` that have been answered. */
function choicesOf(question: Question, step: number): Choice[] {
  switch (question.kind) {
    case 'collect':
      return [];
    case 'confirm':
      return question.step === undefined ? [YES, NO] : [{ ...YES, label: 'Yes, run it again' }, NO, SKIP];
    case 'approve':
      return question.signers
        ? []
        : [
            { ...YES, label: 'Yes, approve and go on' },
            { ...NO, label: 'No, reject' },
          ];
    case 'plan':
      return [{ ...YES, mode: 'default' }, ACCEPT_EDITS, { ...NO, label: 'No, go on planning' }];
    case 'permission':
      return permissionChoices(question);
    case 'ask':
      return (question.questions[step]?.options ?? []).map(({ label, description }, i) => ({
        label,
        detail: description,
        text: isInert(label) ? label : `Option ${i + 1}`,
        keys: [],
      }));
  }
}

/** The index of the choice that a draft names, or -1. A label that is itself a number comes before the numbering. */
function choiceNamed(draft: string, choices: readonly Choice[]): number {
  const word = draft.trim().toLowerCase();
  const named = choices.findIndex(({ label, keys }) => keys.includes(word) || label.toLowerCase() === word);
  return named >= 0 && word !== '' ? named : choices.findIndex((_, i) => word === String(i + 1));
}

/** The choices that a draft such as `1, 3` names. None unless it is all such. */
function choicesNamed(draft: string, choices: readonly Choice[]): number[] {
  const words = draft.split(/^[\d\s,]+$/.test(draft) ? /[\s,]+/ : ',').filter((word) => word.trim());
  const named = words.map((word) => choiceNamed(word, choices));
  return named.includes(-1) ? [] : named;
}

/** A key that comes this soon after something appears was on its way already. */
const REACTION_MS = 500;
/** So few keys may be pressed by chance: `y`, `ok`, `1`. */
const FEW_KEYS = 2;

/** `hold`: nothing is sent, and the draft stays. `next`: one part of an `ask` is answered, and more follow. */
type Verdict = { kind: 'send'; prompt: OutgoingPrompt } | { kind: 'hold'; why: string } | { kind: 'next' };

const seeksConsent = (question: Question | null): boolean =>
  ['permission', 'confirm', 'plan', 'approve'].includes(question?.kind ?? '');

/** For the UI or the shell, and so no answer. */
const isCommand = (text: string): boolean => /^[/!]/.test(text);

/** Decides what Enter means. Nothing is chosen in advance, and only what was typed at a question answers it. */
export class Answering {
  question: Question | null = null;
  /** The answers so far to the parts of an `ask`. */
  #parts: string[] = [];
  #shownAt = 0;
  #heldAt = Number.NEGATIVE_INFINITY;
  #cursor = -1;
  readonly #ticked = new Set<number>();
  #draft = '';
  /** When the draft or the choice was begun, and the question that was on screen then. */
  #begun: { at: number; under: Question | null } | null = null;

  get step(): number {
    return this.#parts.length;
  }

  get choices(): Choice[] {
    return this.question ? choicesOf(this.question, this.step) : [];
  }

  /** The choice that Enter would send, or -1. */
  get selected(): number {
    return this.#draft === '' ? this.#cursor : choiceNamed(this.#draft, this.choices);
  }

  get takesSeveral(): boolean {
    const { question } = this;
    return question?.kind === 'ask' && Boolean(question.questions[this.step]?.multiSelect) && this.choices.length > 0;
  }

  /** Where several may be chosen, those that are: by Space, and by what is typed. */
  get ticked(): number[] {
    const named = this.takesSeveral ? choicesNamed(this.#draft, this.choices) : [];
    return [...new Set([...this.#ticked, ...named])].sort((a, b) => a - b);
  }

  toggle(): void {
    if (!this.#ticked.delete(this.#cursor)) this.#ticked.add(this.#cursor);
  }

  show(question: Question | null, now: number): void {
    if (question?.id === this.question?.id) return;
    this.question = question;
    this.#shownAt = now;
    this.#parts = [];
    this.#ticked.clear();
    this.#cursor = -1;
    if (this.#draft === '') this.#begun = null;
  }

  edit(draft: string, now: number): void {
    if (draft === this.#draft) return;
    if (this.#draft === '') this.#begun = { at: now, under: this.question };
    this.#draft = draft;
    this.#cursor = -1;
  }

  move(by: 1 | -1, now: number): void {
    const { length } = this.choices;
    this.#cursor = this.#cursor < 0 && by < 0 ? length - 1 : (this.#cursor + by + length) % length;
    this.#begun = { at: now, under: this.question };
  }

  /** The draft was put back by the UI, so an Enter that follows at once was not meant for it. */
  pause(now: number): void {
    this.#heldAt = now;
  }

  /** Null where there is nothing to send. */
  enter(now: number): Verdict | null {
    const choice = this.choices[this.selected];
    const text = this.#several() || (choice?.text ?? this.#typed);
    if (text === '') return null;
    const why = this.#doubt(now);
    if (why) return { kind: 'hold', why };
    const { question } = this;
    this.#cursor = -1;
    if (!isCommand(text)) this.#ticked.clear();
    if (question?.kind === 'ask' && question.questions.length > 1 && !isCommand(text))
      return this.#answerPart(question, text);
    return {
      kind: 'send',
      prompt: { text, typed: this.#draft, answers: question?.id, remember: choice?.remember, mode: choice?.mode },
    };
  }

  /** A tab at the start was pasted, and is an indent. */
  get #typed(): string {
    return this.#draft.trimEnd().replace(/^[^\S\t]+/, '');
  }

  /** The ticked choices, and then any words of the user's own. */
  #several(): string {
    const { choices, ticked } = this;
    if (ticked.length === 0 || isCommand(this.#typed)) return '';
    const own = choicesNamed(this.#draft, choices).length > 0 ? '' : this.#typed;
    return [...ticked.map((i) => choices[i]?.text), own].filter(Boolean).join(', ');
  }

  /** Why the user may not mean this question. Enter counts again once they have had time to read that. */
  #doubt(now: number): string | null {
    const { question } = this;
    const { at = now, under = question } = this.#begun ?? {};
    if (isCommand(this.#draft) || !(seeksConsent(question) || seeksConsent(under))) return null;
    const displaced = under?.id !== question?.id;
    const hasty = at - this.#shownAt < REACTION_MS && this.#draft.trim().length <= FEW_KEYS;
    const isRepeat = now - this.#heldAt < REACTION_MS;
    const wasWarned = this.#heldAt >= Math.max(at, this.#shownAt);
    if (wasWarned ? !isRepeat : !displaced && !hasty) return null;
    this.#heldAt = now;
    return question
      ? 'This question has only just appeared. Read it, then press Enter again to answer.'
      : 'That question is no longer open. Enter again sends this as a prompt.';
  }

  #answerPart({ id, questions }: Extract<Question, { kind: 'ask' }>, text: string): Verdict {
    const parts = [...this.#parts, text];
    this.#parts = parts.length < questions.length ? parts : [];
    if (this.step > 0) return { kind: 'next' };
    return { kind: 'send', prompt: { text: parts.map((part, i) => `${i + 1}. ${part}`).join('\n'), answers: id } };
  }
}
