import type { Event } from '../../../shared/events/index.ts';
import type { JsonObject } from '../../../shared/events/values.ts';
import type { SearchHit } from '../../../shared/protocol/views.ts';
import { textOf } from '../../../shared/wording.ts';
import { storable } from '../sql/engine.ts';

const SNIPPET_MARGIN = 60;
const SNIPPET_MATCH = 120;

/** How much is searched of a call's command, path or address, and of its output. */
const INPUT_CHARACTERS = 4000;
const OUTPUT_CHARACTERS = 500;

type Passage = { kind: SearchHit['kind']; text: string };

/** An input is known by the end of its name, so that those of MCP tools are found too. */
const INPUTS: [RegExp, Passage['kind']][] = [
  [/(command|cmd)$/i, 'command'],
  [/(path|file|filename|dir|directory)s?$/i, 'path'],
  [/ur[li]s?$/i, 'url'],
  [/(pattern|query)$/i, 'query'],
];

function inputsOf(input: JsonObject): Passage[] {
  return Object.entries(input).flatMap(([name, value]) => {
    const kind = INPUTS.find(([ending]) => ending.test(name))?.[1];
    if (!kind) return [];
    const texts = [value].flat().filter((item) => typeof item === 'string');
    return [{ kind, text: texts.join('\n').slice(0, INPUT_CHARACTERS) }];
  });
}

const asPath = (text: string): Passage => ({ kind: 'path', text });

/** What `search` looks through. */
export function passagesOf(event: Event | null): Passage[] {
  switch (event?.type) {
    case 'prompt.received': {
      const attached = event.data.attachments.flatMap(({ file, folder }) => file?.path ?? folder ?? []);
      return [{ kind: 'prompt', text: event.data.text }, ...attached.map(asPath)];
    }
    case 'model.failed':
      return [{ kind: 'reply', text: event.data.text }];
    case 'model.responded':
      return event.data.purpose === 'reply' ? [{ kind: 'reply', text: event.data.text }] : [];
    case 'run.started':
      return [{ kind: 'run', text: `/${event.data.skill} ${event.data.arguments}` }];
    case 'skill.expanded':
      return [{ kind: 'run', text: event.data.text }];
    case 'outputs.recorded':
      return event.data.outputs.map(({ path }) => asPath(path));
    case 'tool.started':
    case 'tool.refused':
      return inputsOf(event.data.input);
    case 'tool.finished':
      // These give a subagent's reply and a skill's body, which are found where they were first recorded.
      if (['Agent', 'Skill'].includes(event.data.name) && !event.data.error) return [];
      return [{ kind: 'output', text: textOf(event.data.parts).slice(0, OUTPUT_CHARACTERS) }];
    default:
      return [];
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
