// Two runs side by side.
import { formatPatch, OMIT_HEADERS, structuredPatch } from 'diff';
import { ArrowLeftRight } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { escapeControls, oneLine } from '../../../../shared/escape.ts';
import { diffBlock } from '../../../../shared/page/timeline.ts';
import { filesGiven } from '../../../../shared/runs.ts';
import { consent, cost, count, grouped, joined, shortId, tokensIn, utc, who } from '../../../../shared/wording.ts';
import { useLoaded } from '../hooks.ts';
import { Await, Shared, Sheet } from '../parts.tsx';
import { duration, Fold, fileName, Phase, Section, Some, secondsOf } from './pieces.tsx';
import {
  type Content,
  modelsOf,
  outputsOf,
  readOutput,
  readSource,
  reasonOf,
  requestsOf,
  type Story,
  useStory,
} from './reading.ts';

const DIFFING_MS = 2000;
const OPEN_DIFFS = 3;

/** Two differ if their `text` or `identity` does. The `note` is only shown. */
type Cell = { text: string; identity?: string; note?: string; amount?: Amount; read?(): Promise<Content> };
type Amount = { value: number; shown(value: number): string };
type Row = { name: string; a: Cell | undefined; b: Cell | undefined };
type Cells = (story: Story) => [string, Cell][];

const differs = ({ a, b }: Row): boolean => a?.text !== b?.text || a?.identity !== b?.identity;
const figure = (value: number, shown: Amount['shown']): Cell => ({
  text: shown(value),
  amount: { value, shown },
});
const file = (sha256: string, read: () => Promise<Content>): Cell => ({
  text: sha256.slice(0, 12),
  identity: sha256,
  read,
});
const present = (cells: Record<string, Cell | false | null | ''>): [string, Cell][] =>
  Object.entries(cells).flatMap(([name, cell]) => (cell ? [[name, cell]] : []));

const GROUPS: Record<string, Cells> = {
  Outcome(story) {
    const [{ skill, phase, refused, started_by: by, confirmed }, reason, models] = [
      story.view,
      reasonOf(story),
      modelsOf(story),
    ];
    return present({
      Skill: { text: `/${skill}` },
      Phase: { text: phase },
      Reason: reason && { text: reason },
      'Refused calls': refused > 0 && figure(refused, grouped),
      Model: models && { text: models },
      'Started by': by && { text: who(by) },
      Consent: confirmed && { text: consent(confirmed) },
    });
  },
  Values({ view: { params, missing, arguments: typed } }) {
    const values = Object.entries(params).map(([name, param]): [string, Cell] => {
      const hashes = filesGiven({ param }).map(({ sha256 }) => sha256);
      const note = joined(`from ${param.source}`, ...hashes.map((hash) => hash.slice(0, 12)));
      return [name, { text: String(param.value), identity: hashes.join(), note }];
    });
    if (values.length + missing.length === 0) return present({ Arguments: typed && { text: typed } });
    return [
      ...values,
      ...missing.map((name): [string, Cell] => [name, { text: '', identity: 'missing', note: 'missing' }]),
    ];
  },
  Steps: ({ view }) =>
    view.steps.map(({ name, status, attempts, started, ended }) => {
      const note = started && ended ? duration((Date.parse(ended) - Date.parse(started)) / 1000) : '';
      return [name, { text: joined(status, attempts > 1 && count(attempts, 'attempt')), note }];
    }),
  'Skill files': ({ view: { id, path, skill_sha256, files } }) => [
    [fileName(path), file(skill_sha256, () => readSource(id))],
    ...files.map((one): [string, Cell] => [one.path, file(one.sha256, () => readSource(id, one.path))]),
  ],
  Outputs: ({ view }) => outputsOf(view).map((output) => [output.name, file(output.sha256, () => readOutput(output))]),
  'Time and cost'(story) {
    const { view } = story;
    const { total_cost_usd: dollars, cost_shared_with: others } = view;
    return present({
      Took: view.ended ? figure(secondsOf(view), duration) : { text: 'still open' },
      Cost: {
        ...(dollars === null ? { text: cost(null) } : figure(dollars, cost)),
        note: others.length > 0 ? 'shared' : '',
      },
      Requests: figure(requestsOf(story).length, grouped),
      'Tokens in': figure(tokensIn(view.usage), grouped),
      'Tokens out': figure(view.usage.output_tokens, grouped),
    });
  },
};

function rowsOf(cells: Cells, first: Story, second: Story): Row[] {
  const [a, b] = [new Map(cells(first)), new Map(cells(second))];
  return [...new Set([...a.keys(), ...b.keys()])].map((name) => ({ name, a: a.get(name), b: b.get(name) }));
}

function changeOf({ a, b }: Row): string {
  if (!a?.amount || !b?.amount) return '';
  const change = b.amount.value - a.amount.value;
  return `${change < 0 ? '−' : '+'}${b.amount.shown(Math.abs(change))}`;
}

function Side({ cell, change }: { cell: Cell | undefined; change?: string }): ReactElement {
  if (!cell) return <td className="faint">none</td>;
  return (
    <td>
      {cell.read ? <code>{cell.text}</code> : escapeControls(cell.text)} <small>{joined(cell.note, change)}</small>
    </td>
  );
}

/** A diff, or else why there is none. */
async function diffOf({ a, b }: Row): Promise<{ diff: string; note: string }> {
  const absent = { text: '', isCut: false };
  const [before, after] = await Promise.all([a?.read?.() ?? absent, b?.read?.() ?? absent]);
  if (before.text === null || after.text === null)
    return { diff: '', note: 'It is not text. View it on the page of each run.' };
  const patch = structuredPatch('', '', before.text, after.text, '', '', { context: 3, timeout: DIFFING_MS });
  if (!patch) return { diff: '', note: 'Too much differs to be shown line by line.' };
  const diff = patch.hunks.length > 0 ? formatPatch(patch, OMIT_HEADERS) : '';
  if (before.isCut || after.isCut) return { diff, note: 'It is long, so only its start was compared.' };
  return { diff, note: diff ? '' : 'No line differs: it is empty, or only its encoding or masked text has changed.' };
}

function Diff({ row }: { row: Row }): ReactElement {
  const loaded = useLoaded(`${row.a?.identity} ${row.b?.identity}`, () => diffOf(row));
  return (
    <Await loaded={loaded}>
      {({ diff, note }) => (
        <>
          {diff && <Shared markup={diffBlock(diff)} />}
          {note && <p className="faint">{note}</p>}
        </>
      )}
    </Await>
  );
}

function Group({ title, rows }: { title: string; rows: Row[] }): ReactNode {
  if (rows.length === 0) return null;
  const files = rows.filter((row) => differs(row) && (row.a ?? row.b)?.read);
  return (
    <Section title={title}>
      <table className="run-pairs">
        <colgroup>
          <col />
          <col span={2} />
        </colgroup>
        <thead className="hidden">
          <tr>
            <th>Name</th>
            <th>Run A</th>
            <th>Run B</th>
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.name} className={differs(row) ? 'differs' : undefined}>
              <th scope="row">
                {differs(row) && (
                  <span role="img" aria-label="differs:">
                    ≠
                  </span>
                )}
                {oneLine(row.name)}
              </th>
              <Side cell={row.a} />
              <Side cell={row.b} change={differs(row) ? changeOf(row) : ''} />
            </tr>
          ))}
        </tbody>
      </table>
      <Some items={files} atOnce={20}>
        {(shown) =>
          shown.map((row, index) => (
            <Fold
              key={row.name}
              title={row.name}
              aside={row.a && row.b ? '− A, + B' : `only in ${row.a ? 'A' : 'B'}`}
              open={index < OPEN_DIFFS && Boolean(row.a && row.b)}
            >
              <Diff row={row} />
            </Fold>
          ))
        }
      </Some>
    </Section>
  );
}

function Head({ letter, story: { view } }: { letter: string; story: Story }): ReactElement {
  return (
    <div>
      <b>{letter}</b>{' '}
      <Link href={`/runs/${view.id}`}>
        /{oneLine(view.skill)} <code>{shortId(view.id)}</code>
      </Link>{' '}
      <Phase run={view} />
      <time>{utc(view.started)}</time>
    </div>
  );
}

function Sides({ a, b, isBrief }: { a: Story; b: Story; isBrief: boolean }): ReactElement {
  const groups = Object.entries(GROUPS).map(([title, cells]) => ({ title, rows: rowsOf(cells, a, b) }));
  const changed = groups.filter(({ rows }) => rows.some(differs)).map(({ title }) => title.toLowerCase());
  return (
    <>
      <p className={`seal ${changed.length > 0 ? 'open' : 'good'}`}>
        <b>{changed.length > 0 ? 'What differs:' : 'Nothing differs.'}</b> {changed.join(', ')}
      </p>
      <div className="run-heads">
        <Head letter="A" story={a} />
        <Head letter="B" story={b} />
      </div>
      {groups.map(({ title, rows }) => (
        <Group key={title} title={title} rows={isBrief ? rows.filter(differs) : rows} />
      ))}
    </>
  );
}

export function RunComparison({ run, other }: { run: string; other: string }): ReactElement {
  const [first, second] = [useStory(run), useStory(other)];
  const [isBrief, setBrief] = useState(false);
  const tools = (
    <>
      <button type="button" aria-pressed={isBrief} className="run-toggle" onClick={() => setBrief(!isBrief)}>
        Only differences
      </button>
      <Link className="button" href={`/runs/${other}/against/${run}`} replace>
        <ArrowLeftRight /> Swap
      </Link>
    </>
  );
  return (
    <Sheet title="Two runs" tools={tools}>
      <Await loaded={first}>
        {(a) => <Await loaded={second}>{(b) => <Sides a={a} b={b} isBrief={isBrief} />}</Await>}
      </Await>
    </Sheet>
  );
}
