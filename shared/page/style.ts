/** The colours, and the look of the parts that the HTML export and `annal web` have in common. */
export const PARTS_STYLE = `
:root {
  color-scheme: light dark;
  --page: #fcfbf9; --card: #fff; --sunk: #f3f1ec; --line: #e0dcd3; --ink: #22211e; --faint: #635f56;
  --link: #2456a6; --good: #1b6e3c; --bad: #b3261e; --open: #8a5a00; --run: #6a3fb5;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #17181b; --card: #1f2125; --sunk: #282a30; --line: #383b43; --ink: #e7e6e3; --faint: #a2a4ab;
    --link: #8fb6f7; --good: #74d099; --bad: #ff9288; --open: #e8bd62; --run: #bfa3f5;
  }
}
* { box-sizing: border-box; }
html { scroll-padding-top: 4rem; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
a { color: var(--link); text-decoration: none; }
a:hover { text-decoration: underline; }
h1 { margin: 1rem 0; font-size: 1.7rem; line-height: 1.25; }
h2 { margin: 2.25rem 0 .75rem; font-size: 1.15rem; }
h4 { margin: .6rem 0 .2rem; color: var(--faint); font-size: .75rem; }
code, pre, .hash { font: .82rem/1.5 var(--mono); }
pre { margin: 0; padding: .6rem .8rem; max-height: 32rem; overflow: auto; border-radius: 6px; background: var(--sunk); white-space: pre-wrap; }
small, s, time, .aside, dt, footer { color: var(--faint); }
summary { cursor: pointer; }
.hash { display: block; font-size: .7rem; }
.good { --tone: var(--good); } .bad { --tone: var(--bad); } .open { --tone: var(--open); } .plain { --tone: var(--faint); }
.pill, .seal, pre span { background: color-mix(in srgb, var(--tone) 11%, transparent); }
.pill, .seal > b, pre span, td.bad { color: var(--tone); }
.pill { padding: .05rem .55rem; border-radius: 1rem; font-size: .78rem; font-weight: 600; }
pre span { display: block; }
pre span.plain { background: none; }

.seal { padding: .7rem 1rem; border-left: 4px solid var(--tone); border-radius: 6px; }
dl { display: grid; grid-template-columns: 6.5rem 1fr; gap: .3rem 1rem; margin: 1rem 0; font-size: .9rem; }
dd { margin: 0; }
.totals { display: grid; grid-template-columns: repeat(auto-fit, minmax(6.5rem, 1fr)); gap: .6rem; padding: 0; list-style: none; }
.totals li, .card { border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.totals li { padding: .5rem .8rem; color: var(--faint); font-size: .8rem; }
.totals b { display: block; color: var(--ink); font-size: 1.15rem; }

.card { margin: .5rem 0; padding: 0 1rem; }
.card[open] { padding-bottom: .5rem; }
.card > summary { display: flex; align-items: baseline; gap: .6rem; padding: .6rem 0; }
.card > summary::before { content: "▸"; color: var(--faint); }
.card[open] > summary::before { content: "▾"; }
.card > summary > code { flex: none; color: var(--faint); }
.aside { flex: 1; overflow: hidden; font-size: .875rem; text-overflow: ellipsis; white-space: nowrap; }
.phases { display: flex; flex-wrap: wrap; gap: .5rem 2rem; margin: .25rem 0 1rem; padding: 0; list-style: none; }
.phases li { position: relative; padding: .3rem .8rem; border: 1.5px solid var(--tone, var(--line)); border-radius: 6px; font-size: .875rem; text-align: center; }
.phases li:not(:last-child)::after { content: "→"; position: absolute; top: calc(50% - .75em); left: 100%; width: 2.15rem; color: var(--faint); }
.phases b { color: var(--tone, var(--ink)); }
.phases time { display: block; font-size: .72rem; }
.phases .reported { border-style: dashed; }
table { width: 100%; border-collapse: collapse; font-size: .875rem; }
table + table { margin-top: 1rem; }
th, td { padding: .4rem 1rem .4rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: baseline; }
th, .source { overflow-wrap: normal; white-space: nowrap; }
th:first-child { width: 7.5rem; }
thead th { color: var(--faint); font-size: .75rem; }

.day { margin: 1rem 0 .5rem; color: var(--faint); font-size: .8rem; }
.row { display: grid; grid-template-columns: 8.25rem minmax(0, 1fr); font-size: .85rem; }
.row > a { display: flex; justify-content: space-between; padding: .3rem .9rem 0 0; font-size: .72rem; font-variant-numeric: tabular-nums; }
.row > div { padding: .2rem 0 .2rem .9rem; border-left: 2px solid var(--rail, var(--line)); }
.row b { color: var(--rail, var(--ink)); }
.row b ~ span:not(.pill) { color: var(--faint); }
.row details[open] { padding-bottom: .5rem; }
.row p { margin: .3rem 0 .4rem; padding: .55rem .85rem; border: 1px solid var(--line); border-radius: 8px; background: var(--card); font-size: .95rem; white-space: pre-wrap; }
.row:target { background: color-mix(in srgb, var(--open) 14%, transparent); }
.prompt { --rail: var(--link); margin-top: 1.1rem; }
.prompt p { border-color: transparent; background: color-mix(in srgb, var(--link) 10%, var(--page)); }
.run { --rail: var(--run); } .question { --rail: var(--open); } .fault { --rail: var(--bad); }
.below { margin-top: 0; padding-left: .6rem; border-left: 2px dotted var(--faint); background: var(--sunk); }
.depth-1 { margin-left: 1.5rem; } .depth-2 { margin-left: 3rem; } .depth-3 { margin-left: 4.5rem; }
.note b { color: var(--faint); }
@media (max-width: 40rem) {
  .row { grid-template-columns: 3.2rem minmax(0, 1fr); }
  .row time, .card > summary > code { display: none; }
}
`;
