import type { Data, Event } from '../../../shared/events/index.ts';
import type { Given } from '../../../shared/events/run.ts';
import type { Parameter } from '../../../shared/events/skill.ts';
import type { Prompt, Turn } from '../turn/turn.ts';
import type { Run } from './run.ts';

// Bounds that keep a session's memory flat however long it lives.
const VALUES_PER_NAME = 20;
const REMEMBERED_PROMPTS = 1000;
const REMEMBERED_CHARACTERS = 2_000_000;

/** `isOwn`: no other run may take it. */
type Remembered = { given: Given; isFile: boolean; isOwn: boolean; run: string; invocation: string; turn: number };

/** What the user has said, as far as parameters can come from it. */
export type History = {
  /** Oldest first. */
  values: Remembered[];
  said: { seq: number; text: string }[];
  saidLength: number;
  /** The last file that was attached alone to a prompt which no flow took. */
  upload: { seq: number; path: string } | null;
  /** The last prompt of plain prose, while no run has read it. */
  unread: number | null;
  floors: { skill: string; seq: number }[];
};

export const NO_HISTORY: History = { values: [], said: [], saidLength: 0, upload: null, unread: null, floors: [] };

export const floorOf = ({ floors }: History, skill: string): number =>
  floors.find((floor) => floor.skill === skill)?.seq ?? 0;

export const uploadsOf = (prompt: Prompt): string[] =>
  prompt.attachments.flatMap(({ file }) => (file ? [file.path] : []));

function heard(history: History, { seq, text }: Prompt): History {
  const said = [...history.said, { seq, text }];
  let saidLength = history.saidLength + text.length;
  while (said.length > REMEMBERED_PROMPTS || saidLength > REMEMBERED_CHARACTERS)
    saidLength -= said.shift()?.text.length ?? 0;
  return { ...history, said, saidLength };
}

function resolved(history: History, { given }: Data<'params.resolved'>, run: Run, turn: number): History {
  const declared = (name: string): Parameter | undefined => run.skill.flow?.params.find((one) => one.name === name);
  const fresh = given.map((one) => ({
    given: one,
    isFile: declared(one.name)?.type === 'file',
    isOwn: declared(one.name)?.history === false,
    run: run.id,
    invocation: run.invocation,
    turn,
  }));
  const all = [...history.values.filter((value) => value.run !== run.id || value.turn !== turn), ...fresh];
  const newerOfName = (value: Remembered, index: number): number =>
    all.slice(index + 1).filter((other) => other.given.name === value.given.name).length;
  return { ...history, values: all.filter((value, index) => newerOfName(value, index) < VALUES_PER_NAME) };
}

function restarted(history: History, { runs: ids, floor }: Data<'run.restarted'>, runs: readonly Run[]): History {
  const skills = new Set(runs.filter((run) => ids.includes(run.id)).map((run) => run.skill.name));
  return {
    ...history,
    // A floor is for one skill. Without this, the cleared values would come back through another.
    values: history.values.filter((value) => !ids.includes(value.run)),
    floors: [
      ...history.floors.filter(({ skill }) => !skills.has(skill)),
      ...[...skills].map((skill) => ({ skill, seq: floor })),
    ],
  };
}

export function evolveHistory(history: History, event: Event, turn: Turn | null, runs: readonly Run[]): History {
  if (event.type === 'session.imported')
    return { ...history, values: history.values.filter(({ isFile }) => !isFile), upload: null };
  if (!turn) return history;
  switch (event.type) {
    case 'turn.started':
    case 'turn.resumed':
      return turn.latest.options.shell || turn.latest.options.leaves ? history : heard(history, turn.latest);
    case 'message.added':
      return event.data.kind === 'prompt' ? { ...history, unread: event.data.run ? null : turn.latest.seq } : history;
    case 'run.started':
      return event.data.invoked_by === 'model' && event.data.phase === 'collecting'
        ? { ...history, unread: null }
        : history;
    case 'params.resolved': {
      const run = runs.find(({ id }) => id === event.data.run);
      return run ? resolved(history, event.data, run, turn.id) : history;
    }
    case 'run.restarted':
      return restarted(history, event.data, runs);
    case 'turn.ended': {
      const [path, ...more] = uploadsOf(turn.prompt);
      if (path === undefined || runs.some((run) => run.resolvedIn === turn.id)) return history;
      return { ...history, upload: more.length === 0 ? { seq: turn.prompt.seq, path } : null };
    }
    default:
      return history;
  }
}
