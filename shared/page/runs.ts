import { glimpse } from '../escape.ts';
import type { Param } from '../events/run.ts';
import type { HashedFile } from '../events/values.ts';
import { alterationOf, type PhaseRecord, type RunRecord, type SkillText } from '../overview.ts';
import type { RunView, StepView } from '../protocol/views.ts';
import { filesGiven } from '../runs.ts';
import { approver, consent, count, joined, spentOn, utc, withRefusals } from '../wording.ts';
import { html, type Markup } from './markup.ts';

const TONES: Record<string, string> = { done: 'good', failed: 'bad', cancelled: 'plain' };

export const toneOf = (phase: string): string => (Object.hasOwn(TONES, phase) && TONES[phase]) || 'open';

export const anchorOf = (seq: number, subagent: string | null): string => `e${seq}${subagent ? `-${subagent}` : ''}`;

const eventLink = (seq: number | null, subagent: string | null): Markup | false =>
  seq !== null && html` <a href="#${anchorOf(seq, subagent)}">#${seq}</a>`;

function phaseItem({ phase, time, reported }: PhaseRecord, last: boolean): Markup {
  return html`<li class="${last ? toneOf(phase) : ''}${reported && ' reported'}">
    <b>${phase}</b><time title="${time}">${joined(time.slice(11, 19), reported && 'reported')}</time></li>`;
}

function valueRow([name, param]: [string, Param], subagent: string | null): Markup {
  const overrode = param.overrode.map(
    ({ value, source, seq }) =>
      html`<div><s>${String(value)}</s> <small>${source}${eventLink(seq, subagent)}</small></div>`,
  );
  return html`<tr><th>${name}</th>
    <td><code>${String(param.value)}</code>${filesGiven({ param }).map(({ sha256 }) => html`<small class="hash">${sha256}</small>`)}</td>
    <td class="source">${param.source}${eventLink(param.seq, subagent)}</td><td>${overrode}</td></tr>`;
}

export function valuesTable({ view: { params, missing }, subagent }: RunRecord): Markup | false {
  const rows = [
    ...Object.entries(params).map((value) => valueRow(value, subagent)),
    ...missing.map((name) => html`<tr><th>${name}</th><td></td><td class="source bad">missing</td><td></td></tr>`),
  ];
  return (
    rows.length > 0 &&
    html`<table><thead><tr><th>Name</th><th>Value</th><th>Source</th><th>Overrode</th></tr></thead>
      <tbody>${rows}</tbody></table>`
  );
}

export const stepTone = (status: StepView['status']): string =>
  status === 'pending' || status === 'skipped' ? 'plain' : toneOf(status);

function stepRow({ name, kind, status, attempts, started, ended, approvals }: StepView): Markup {
  const given = approvals.map(
    (one) =>
      html`<div>approved by ${approver(one)}, ${utc(one.time)}${one.reason && html` <q>${one.reason}</q>`}</div>`,
  );
  return html`<tr><th>${name}</th><td class="source">${kind}</td>
    <td class="source"><span class="pill ${stepTone(status)}">${status}</span>${attempts > 1 && html` <small>${count(attempts, 'attempt')}</small>`}</td>
    <td>${[started, ended].flatMap((time) => time?.slice(11, 19) ?? []).join(' – ')}${given}</td></tr>`;
}

const stepsTable = ({ steps }: RunView): Markup | false =>
  steps.length > 0 &&
  html`<table><thead><tr><th>Step</th><th>Kind</th><th>Status</th><th>When</th></tr></thead>
    <tbody>${steps.map(stepRow)}</tbody></table>`;

const fileList = (files: readonly HashedFile[]): Markup[] =>
  files.map(({ path, sha256 }) => html`<div><code>${path}</code><small class="hash">${sha256}</small></div>`);

export const fact = (label: string, value: Parameters<typeof html>[1]): Markup =>
  value ? html`<dt>${label}</dt><dd>${value}</dd>` : html``;

function runFacts({ view, seq, subagent, blob }: RunRecord): Markup {
  const { confirmed, outputs, files, state } = view;
  return html`<dl>
    ${fact('Started', [`by the ${view.invoked_by}, ${utc(view.started)}`, eventLink(seq, subagent)])}
    ${fact('Subagent', subagent)}
    ${fact('Arguments', view.arguments && html`<code>${view.arguments}</code>`)}
    ${fact('Consent', confirmed && [`${consent(confirmed)}, ${utc(confirmed.time)}`, eventLink(confirmed.seq, subagent)])}
    ${fact('Skill', html`<a href="#s${blob}"><code>${view.path}</code></a><small class="hash">${view.skill_sha256}</small>`)}
    ${fact('Its folder', files.length > 0 && html`<details><summary>${count(files.length, 'other file')}</summary>${fileList(files)}</details>`)}
    ${fact('Saved state', Object.keys(state).length > 0 && html`<code>${JSON.stringify(state)}</code>`)}
    ${fact('Outputs', outputs.length > 0 && fileList(outputs))}
    ${fact('Spent', spentOn(view))}
  </dl>`;
}

export function runCard(run: RunRecord, open: boolean): Markup {
  const { view, phases } = run;
  return html`<details class="card" id="r${view.id}"${open && ' open'}>
    <summary><b>/${view.skill}</b><span class="pill ${toneOf(view.phase)}">${withRefusals(view.phase, view)}</span>
      <span class="aside">${glimpse(view.arguments)}</span><code>${view.id}</code></summary>
    <ol class="phases">${phases.map((phase, index) => phaseItem(phase, index === phases.length - 1))}</ol>
    ${valuesTable(run)}${stepsTable(view)}${runFacts(run)}
  </details>`;
}

/** The anchor is inside the fold, so that following a link to it opens the fold. */
export function skillCard({ run, text }: SkillText): Markup {
  const { view, blob } = run;
  return html`<details class="card">
    <summary><b>${view.skill}</b><span class="aside">${view.path}</span><code>${view.skill_sha256.slice(0, 16)}</code></summary>
    <p id="s${blob}">SHA-256 <code>${view.skill_sha256}</code>${alterationOf(run)}</p><pre>${text}</pre>
  </details>`;
}
