import type { Event } from '../../../shared/events/index.ts';
import { storable } from '../sql/engine.ts';

const SNIPPET_MARGIN = 60;
const SNIPPET_MATCH = 120;

/** What `search` looks through: prompts, replies and skill runs. */
export function searchTextOf(event: Event | null): string {
  switch (event?.type) {
    case 'prompt.received':
    case 'skill.expanded':
    case 'model.failed':
      return event.data.text;
    case 'model.responded':
      return event.data.purpose === 'reply' ? event.data.text : '';
    case 'run.started':
      return `/${event.data.skill} ${event.data.arguments}`;
    default:
      return '';
  }
}

/**
 * Maps every letter case of a text to one. Going through upper case joins ß with ss, ς with σ and ı with i.
 * Each character folds by itself, whatever its neighbours, so the fold of a part is a part of the fold.
 */
export function foldCase(text: string): string {
  return storable(text).replaceAll('İ', 'i').replaceAll('ẞ', 'ß').toUpperCase().toLowerCase().replaceAll('ς', 'σ');
}

/** The first match of `folded` in `text`, with some of what surrounds it, on one line. Null if there is none. */
export function snippetOf(text: string, folded: string): string | null {
  const foldedText = foldCase(text);
  const found = foldedText.indexOf(folded);
  if (found < 0) return null;
  const match = foldedText.length === text.length ? found : unfoldedIndex(text, found);
  const start = Math.max(0, match - SNIPPET_MARGIN);
  const end = match + Math.min(folded.length, SNIPPET_MATCH) + SNIPPET_MARGIN;
  const wholeCharacters = text.slice(start, end).replace(/^\p{Surrogate}|\p{Surrogate}$/gu, '');
  return `${start > 0 ? '…' : ''}${wholeCharacters.replace(/\s+/g, ' ').trim()}${end < text.length ? '…' : ''}`;
}

/** Folding lengthens some letters, and shortens none. */
function unfoldedIndex(text: string, foldedIndex: number): number {
  let [low, high] = [0, foldedIndex];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (foldCase(text.slice(0, middle)).length < foldedIndex) low = middle + 1;
    else high = middle;
  }
  return low;
}
