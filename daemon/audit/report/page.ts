import { createHash } from 'node:crypto';
import { html, type Markup } from '../../../shared/page/markup.ts';
import { fact, runCard, skillCard } from '../../../shared/page/runs.ts';
import { PARTS_STYLE } from '../../../shared/page/style.ts';
import { dayRow, momentRow } from '../../../shared/page/timeline.ts';
import type { Report } from './report.ts';

const FILTERS = { tool: 'Tools', run: 'Runs', note: 'Notes' };

/** The style sheet does the filtering, so the page needs no script. */
const filters = Object.entries(FILTERS).map(
  ([kind, label]) => html`<label><input type="checkbox" id="show-${kind}" checked>${label}</label>`,
);

/** With more runs than this, their cards start closed, so that the timeline stays within reach. */
const OPEN_RUNS = 5;
/** The browser lays out only the groups of rows that are on screen. */
const GROUP_ROWS = 100;

const STYLE = `${PARTS_STYLE}
main { max-width: 62rem; margin: auto; padding: 1rem 1.25rem 3rem; }
nav { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: .25rem 1.25rem; font-size: .875rem;
  padding: .6rem max(1.25rem, 50% - 29.75rem); border-bottom: 1px solid var(--line); background: var(--page); }
nav > a:first-child { color: var(--ink); }
nav span { display: flex; gap: .9rem; margin-left: auto; color: var(--faint); }
nav input { margin: 0 .35rem 0 0; vertical-align: -.12rem; }
body:has(#show-tool:not(:checked)) .tool, body:has(#show-run:not(:checked)) .run, body:has(#show-note:not(:checked)) .note { display: none; }

section { content-visibility: auto; contain-intrinsic-size: auto 4000px; }
footer { margin-top: 3rem; font-size: .85rem; }
footer pre { margin-top: .4rem; }

@media print {
  :root { --page: #fff; font-size: 13px; }
  body { font-size: 1rem; }
  main { max-width: none; padding: 0; }
  nav { display: none; }
  section { content-visibility: visible; }
  .card::details-content, .card ::details-content, .row:not(.note) ::details-content { content-visibility: visible; }
  pre { max-height: none; border: 1px solid var(--line); }
  h2, h3, h4, summary { break-after: avoid; }
  tr, .phases, .totals { break-inside: avoid; }
}
`;

const STYLE_HASH = createHash('sha256').update(STYLE).digest('base64');
const POLICY = `default-src 'none'; style-src 'sha256-${STYLE_HASH}'; base-uri 'none'; form-action 'none'`;

function opening(title: string): string {
  const head = html`<!doctype html><html lang="en"><head><meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1"><title>${title} · Annal</title>`;
  return `${head.source}<meta http-equiv="Content-Security-Policy" content="${POLICY}"><style>${STYLE}</style></head>\n`;
}

function masthead({ title, verdict, verification, facts, totals, runs }: Report): Markup {
  const { ok, head, faults } = verification;
  const faultItems = faults.map(
    ({ seq, message }) => html`<li>${seq && html`<a href="#e${seq}">#${seq}</a> `}${message}</li>`,
  );
  return html`<body>
    <nav><a href="#top"><b>Annal</b> session record</a>
      ${runs.length > 0 && html`<a href="#runs">Runs</a><a href="#skills">Skills</a>`}
      <a href="#timeline">Timeline</a><span>${filters}</span></nav>
    <main><header>
      <h1 dir="auto">${title}</h1>
      <div class="seal ${ok ? 'good' : 'bad'}"><b>${verdict}</b><div>Head <code>${head}</code></div>
        ${faults.length > 0 && html`<ul>${faultItems}</ul>`}</div>
      <dl>${facts.map(([label, value]) => fact(label, value))}</dl>
      <ul class="totals">${totals.map(([label, value]) => html`<li><b>${value}</b>${label}</li>`)}</ul>
    </header>`;
}

async function* runSections(report: Report): AsyncGenerator<Markup> {
  if (report.runs.length === 0) return;
  yield html`<h2 id="runs">Runs</h2>`;
  for (const run of report.runs) yield runCard(run, report.runs.length <= OPEN_RUNS);
  yield html`<h2 id="skills">Skills, as they ran</h2>`;
  for await (const skill of report.skills()) yield skillCard(skill);
}

async function* timelineSection(report: Report): AsyncGenerator<Markup> {
  yield html`<h2 id="timeline">Timeline</h2>`;
  let day = '';
  for await (const page of report.timeline()) {
    const rows = page.map((moment) => {
      const previous = day;
      day = moment.event.time.slice(0, 10);
      return [day !== previous && dayRow(day), momentRow(moment)];
    });
    while (rows.length > 0) yield html`<section>${rows.splice(0, GROUP_ROWS)}</section>`;
  }
}

function closing({ verification }: Report): Markup {
  return html`<footer>This page is a view of the log, and proves nothing by itself. To check it, ask for the session's jsonl export and run
    <pre>annal verify --file EXPORT --head ${verification.head}</pre></footer></main></body></html>`;
}

/** One HTML page that has no script and loads nothing. */
export async function* pageOf(report: Report): AsyncGenerator<string> {
  yield `${opening(report.title)}${masthead(report).source}\n`;
  for (const sections of [runSections, timelineSection]) {
    for await (const { source } of sections(report)) yield `${source}\n`;
  }
  yield `${closing(report).source}\n`;
}
