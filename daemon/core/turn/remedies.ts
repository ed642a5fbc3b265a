// What is done about a reply that was cut off or refused, so that one fault spoils nothing else.
import type { Data } from '../../../shared/events/index.ts';
import { count } from '../../../shared/wording.ts';
import { currentConversation, lessonsOf } from '../context/state.ts';
import type { Draft } from '../draft.ts';
import type { Message } from '../message.ts';
import { rulesOf } from '../rules.ts';
import { type Session, setupOf, turnOf } from '../session.ts';

export const CUT_OFF_CALL =
  'Not run: your reply was cut off at the output limit. Make the call again with less in it, such as a long file in several parts.';

const GO_ON =
  'Your reply was cut off at the output limit. Go on from its very last character, with no remark and no repetition.';
const THINK_LESS = 'You reached the output limit before you had written anything. Think less, and answer now.';

export function askToGoOn(draft: Draft, { stop, calls }: Data<'model.responded'>): void {
  const turn = draft.state.turns.turn;
  if (!turn || turn.stopping || stop !== 'cut_off' || calls.length > 0 || turn.cutOffs > rulesOf(turn).continuations)
    return;
  // A reply of nothing but thinking is not sent back, so there would be nothing to go on from.
  draft.say('notice', turn.begun.trim() ? GO_ON : THINK_LESS);
}

export function remedy(draft: Draft, fault: Data<'model.failed'>, before: Session): void {
  const turn = draft.state.turns.turn;
  if (!turn || turn.stopping) return;
  const { requestedModel: model } = currentConversation(draft.state.contexts);
  if (turn.fellBack && !before.turns.turn?.fellBack)
    draft.notify(`${model} is overloaded, so ${setupOf(draft.state).fallback?.name} takes over for this turn.`);
  if (fault.cause === 'bad_image') dropImages(draft, fault);
  const isNews = !lessonsOf(before.contexts, model).quirks.includes('no_images');
  if (fault.cause === 'no_images' && isNews && rulesOf(turn).forgetsRefused)
    draft.notify(`${model} takes no images, so in this session it gets a note in place of each.`);
}

const imagesIn = (messages: readonly Message[]): string[] =>
  messages
    .flatMap((message) => (message.role === 'assistant' ? [] : message.parts))
    .flatMap((part) => (part.type === 'image' ? part.blob : []));

/** Where the server does not say which, it is among those that it has not yet accepted, if there are any. */
function dropImages(draft: Draft, { image, message }: Data<'model.failed'>): void {
  const { id: context, messages } = currentConversation(draft.state.contexts);
  const all = imagesIn(messages);
  const fresh = imagesIn(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1));
  const images = [...new Set([all.filter((blob) => blob === image), fresh, all].find(({ length }) => length > 0))];
  if (images.length === 0) return;
  draft.emit('context.pruned', { context, images, turn: null });
  draft.notify(`The model goes on without ${count(images.length, 'image')}. ${message}`);
}

/** Or every later request would be refused too. */
export function forgetRefusedTurn(draft: Draft): void {
  const { id: turn } = turnOf(draft.state);
  const { id: context, messages } = draft.state.contexts.main;
  draft.emit('context.pruned', { context, images: [], turn });
  draft.notify("The refused turn was taken out of the model's context. The log keeps it.");
  if (messages.some((message) => message.turn === turn && message.role === 'tool'))
    draft.say(
      'notice',
      'A request was declined here, and has been removed. Tools had run for it, so files may have changed.',
    );
}
