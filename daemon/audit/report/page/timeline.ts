import type { Fold } from '../entries.ts';
import type { Moment } from '../report.ts';
import { html, type Markup } from './markup.ts';

const DIFF_SIGNS: Record<string, string> = { '+': 'good', '-': 'bad', '@': 'plain' };

function diffLine(line: string): Markup {
  const tone = DIFF_SIGNS[line.charAt(0)];
  return tone ? html`<span class="${tone}">${line}</span>` : html`${line}`;
}

function foldBlock({ label, text, diff }: Fold): Markup {
  return html`<h4>${label}</h4><pre>${diff ? text.split(/(?<=\n)/).map(diffLine) : text}</pre>`;
}

export function momentRow({ event, entry, redacted }: Moment): Markup {
  const { kind, title, detail, text, folds = [] } = entry;
  const head = html`<b>${title}</b> ${redacted && html`<span class="pill bad">redacted</span> `}<span>${detail}</span>`;
  return html`<div class="row ${kind}" id="e${event.seq}">
    <a href="#e${event.seq}" title="${event.time}">#${event.seq}<time>${event.time.slice(11, 19)}</time></a>
    <div>
      ${folds.length > 0 ? html`<details><summary>${head}</summary>${folds.map(foldBlock)}</details>` : head}
      ${text && html`<p dir="auto">${text}</p>`}
    </div>
  </div>`;
}

export const dayRow = (day: string): Markup => html`<h3 class="day">${day} (UTC)</h3>`;

const FILTERS = { tool: 'Tools', run: 'Runs', note: 'Notes' };

/** The style sheet does the filtering, so the page needs no script. */
export const filters = Object.entries(FILTERS).map(
  ([kind, label]) => html`<label><input type="checkbox" id="show-${kind}" checked>${label}</label>`,
);
