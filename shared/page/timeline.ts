import type { Description, Fold } from '../descriptions.ts';
import type { Event } from '../events/index.ts';
import { html, type Markup } from './markup.ts';
import { anchorOf } from './runs.ts';

/** Whose log an event is in. The session's own has no `subagent`, and a `depth` of 0. */
export type Place = { subagent: string | null; depth: number };

export type Moment = Place & { event: Pick<Event, 'seq' | 'time'>; description: Description; redacted: boolean };

const DIFF_SIGNS: Record<string, string> = { '+': 'good', '-': 'bad', '@': 'plain' };

function diffLine(line: string): Markup {
  const tone = DIFF_SIGNS[line.charAt(0)];
  return tone ? html`<span class="${tone}">${line}</span>` : html`${line}`;
}

export const diffBlock = (diff: string): Markup => html`<pre tabindex="0">${diff.split(/(?<=\n)/).map(diffLine)}</pre>`;

function foldBlock({ label, text, diff }: Fold): Markup {
  return html`<h4>${label}</h4>${diff ? diffBlock(text) : html`<pre tabindex="0">${text}</pre>`}`;
}

export const dayRow = (day: string): Markup => html`<h3 class="day">${day} (UTC)</h3>`;

export function momentRow({ event, description, redacted, subagent, depth }: Moment): Markup {
  const { kind, title, detail, text, folds = [] } = description;
  const head = html`<b>${title}</b> ${redacted && html`<span class="pill bad">redacted</span> `}<span>${detail}</span>`;
  const anchor = anchorOf(event.seq, subagent);
  return html`<div class="row ${kind}${depth > 0 && ` below depth-${depth}`}" id="${anchor}">
    <a href="#${anchor}" title="${event.time}">#${event.seq}<time>${event.time.slice(11, 19)}</time></a>
    <div>
      ${folds.length > 0 ? html`<details><summary>${head}</summary>${folds.map(foldBlock)}</details>` : head}
      ${text && html`<p dir="auto">${text}</p>`}
    </div>
  </div>`;
}
