// npm run bench [-- CASE…]. With CLAUDE=path/to/claude, Claude Code is measured beside Annal.

import { cpus } from 'node:os';
import { subagents } from './agents.ts';
import { largeLog, manySessions } from './audit.ts';
import { oneShot, plugins, resume, runStep, sandboxed, skills, toolStep } from './calls.ts';
import { scriptedCases } from './cases.ts';
import { checkpoint } from './checkpoint.ts';
import { editMemory } from './edit.ts';
import { heavyJobs } from './heavy.ts';
import { libraryTurn } from './library.ts';
import { atOnce, idle, longMessages, longSession } from './memory.ts';
import { postgres } from './postgres.ts';
import { bareNode, type Row } from './timing.ts';
import { longPage, manyRuns } from './web.ts';

const peer = process.env.CLAUDE ?? null;

const CASES: Record<string, () => Promise<Row[]>> = {
  'one-shot': () => oneShot(peer),
  library: () => libraryTurn(0.4),
  skills: () => skills(peer, 1000, 3.3),
  'skills-x10': () => skills(peer, 10_000, 5),
  plugins: () => plugins(10, 2.6),
  resume: () => resume(peer, 1000, { warm: 3.3 }),
  'resume-x10': () => resume(peer, 10_000, { warm: 4, cold: 1.5 }),
  'tool-step': () => toolStep(peer, 50, 0.2),
  'tool-step-x10': () => toolStep(peer, 500),
  'run-step': () => runStep(20, 1),
  sandbox: () => sandboxed(10, 1),
  subagents: () => subagents(8, 1300),
  checkpoint: () => checkpoint(20_000, 4),
  cases: () => scriptedCases(100, 200),
  'at-once': () => atOnce(peer, 10, 200),
  'at-once-x10': () => atOnce(null, 100),
  idle,
  edit: editMemory,
  heavy: heavyJobs,
  'long-session': longSession,
  'long-messages': longMessages,
  sessions: () => manySessions(1000, 4),
  'sessions-x10': () => manySessions(10_000, 4),
  verify: () => largeLog(100_000, 40),
  'verify-x10': () => largeLog(1_000_000),
  web: () => longPage(10_000, 1000),
  'web-runs': () => manyRuns(10_000, 1000),
  postgres,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES);
const unknown = names.find((name) => !Object.hasOwn(CASES, name));
if (unknown) {
  console.error(`There is no case "${unknown}". The cases are ${Object.keys(CASES).join(', ')}.`);
  process.exit(2);
}

const figure = (value: number | undefined, unit: Row['unit']): string =>
  value === undefined ? '' : `${Number(value.toPrecision(value < 1 ? 2 : 3))}${unit === 'x' ? '' : ' '}${unit}`;

await bareNode();
console.log(
  `Node ${process.version} on ${cpus().length} cores of ${cpus()[0]?.model}; x is node -e 0, about ${(await bareNode()).toFixed(0)} ms.\n`,
);
console.log('| Case | Annal | Target | Claude Code |\n|---|---|---|---|');
for (const name of names) {
  for (const { name: title, unit, value, target, peer: theirs } of (await CASES[name]?.()) ?? []) {
    const missed = target !== undefined && !(value <= target);
    if (missed) process.exitCode = 1;
    console.log(
      `| ${title} | ${figure(value, unit)}${missed ? ' (missed)' : ''} | ${figure(target, unit)} | ${figure(theirs, unit)} |`,
    );
  }
}
