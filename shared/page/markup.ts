import { escapeControls } from '../escape.ts';

/** Made only by `html`, so that no text reaches a page unescaped. */
class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type { Markup };

type Content = Markup | string | number | false | null | undefined | readonly Content[];

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (typeof content === 'object' && content !== null) return content.map(sourceOf).join('');
  if (content === false || content === null || content === undefined) return '';
  const text = escapeControls(String(content).replaceAll('\r\n', '\n')).toWellFormed();
  return text.replace(/[&<>"']/g, (character) => ENTITIES[character] ?? '');
}

/** A template whose values are escaped. A line break in the template, with the indent after it, is dropped. */
export function html(template: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(template.map((part, index) => part.replace(/\n */g, '') + sourceOf(values[index])).join(''));
}
