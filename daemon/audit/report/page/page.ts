import { createHash } from 'node:crypto';
import type { Fold } from '../../../../shared/descriptions.ts';
import type { Moment, Report } from '../report.ts';
import { html, type Markup } from './markup.ts';
import { anchorOf, fact, runCard, skillCard } from './runs.ts';
import { STYLE } from './style.ts';

const DIFF_SIGNS: Record<string, string> = { '+': 'good', '-': 'bad', '@': 'plain' };

function diffLine(line: string): Markup {
  const tone = DIFF_SIGNS[line.charAt(0)];
  return tone ? html`<span class="${tone}">${line}</span>` : html`${line}`;
}

function foldBlock({ label, text, diff }: Fold): Markup {
  return html`<h4>${label}</h4><pre>${diff ? text.split(/(?<=\n)/).map(diffLine) : text}</pre>`;
}

function momentRow({ event, description, redacted, subagent, depth }: Moment): Markup {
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

const dayRow = (day: string): Markup => html`<h3 class="day">${day} (UTC)</h3>`;

const FILTERS = { tool: 'Tools', run: 'Runs', note: 'Notes' };

/** The style sheet does the filtering, so the page needs no script. */
const filters = Object.entries(FILTERS).map(
  ([kind, label]) => html`<label><input type="checkbox" id="show-${kind}" checked>${label}</label>`,
);

/** With more runs than this, their cards start closed, so that the timeline stays within reach. */
const OPEN_RUNS = 5;
/** The browser lays out only the groups of rows that are on screen. */
const GROUP_ROWS = 100;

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
