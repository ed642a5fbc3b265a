import type { Question } from '../../../shared/events/question.ts';
import type { Standing } from './settle.ts';
import type { Wording } from './wording.ts';

const paragraphs = (...blocks: (readonly string[])[]): string =>
  blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');

function knownLines({ run, params }: Standing, words: Wording): string[] {
  const lines = Object.entries(params).map(
    ([name, { value, source }]) => `  ${name} = ${value} (${words.source[source]})`,
  );
  return lines.length > 0 ? [words.known(run.skill.name), ...lines] : [];
}

function missingLines({ run, ranked, missing }: Standing, words: Wording): string[] {
  const lines = ranked
    .filter(({ parameter }) => missing.includes(parameter.name))
    .map(({ parameter, candidates: [wrong] }) => {
      const about = parameter.description || parameter.choices.join(', ') || parameter.type;
      return `  ${parameter.name}: ${wrong?.fault ? words.fault(wrong.fault, String(wrong.value), parameter) : about}`;
    });
  return lines.length > 0 ? [words.missing(run.skill.name), ...lines] : [];
}

export function collectQuestion(
  id: string,
  standings: readonly Standing[],
  remarks: readonly string[],
  words: Wording,
): Question {
  const missing = [...new Set(standings.flatMap((standing) => standing.missing))];
  const lists = standings.map((standing) => [...knownLines(standing, words), ...missingLines(standing, words)]);
  const request =
    missing.length > 0 ? words.howToGive(missing.map((name) => `${name}=…`).join(' ')) : words.whatToChange;
  return { id, kind: 'collect', text: paragraphs(remarks, ...lists, [request]), missing };
}

function confirmText({ run: { skill }, params }: Standing): string[] {
  if (skill.flow?.confirm == null) return [];
  const { confirm, estimate } = skill.flow;
  const filled = confirm.replace(/\{([^{}\s]+)\}/g, (placeholder, name: string) => {
    if (skill.flow?.params.some((parameter) => parameter.name === name)) return String(params[name]?.value ?? '');
    return name === 'estimate' ? String(estimate ?? '?') : placeholder;
  });
  return [filled.trim()];
}

export function confirmQuestion(
  id: string,
  standings: readonly Standing[],
  remarks: readonly string[],
  words: Wording,
): Question {
  const lists = standings.map((standing) => knownLines(standing, words));
  const text = paragraphs([...new Set(remarks)], standings.flatMap(confirmText), ...lists, [words.howToConfirm]);
  return {
    id,
    kind: 'confirm',
    text,
    params: Object.fromEntries(standings.flatMap(({ params }) => Object.entries(params))),
  };
}
