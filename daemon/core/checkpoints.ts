// Checkpoints, as the log tells of them. A span lasts from a turn's first change to files until it pauses or ends.
import type { Data, Event } from '../../shared/events/index.ts';
import { namedFiles } from '../../shared/wording.ts';

const NAMED_TO_MODEL = 50;

export type Checkpoints = {
  open: { seq: number; root: string; runs: string[] } | null;
  /** The latest one that was taken. */
  last: { root: string; tree: string } | null;
  /** None could be taken in this turn, so none is tried again. */
  givenUp: boolean;
  told: { problem: boolean; leftOut: boolean };
  /** Of undos and redos, until the model has been told. */
  news: string[];
};

export const NO_CHECKPOINTS: Checkpoints = {
  open: null,
  last: null,
  givenUp: false,
  told: { problem: false, leftOut: false },
  news: [],
};

function newsOf({ how, root, files }: Data<'files.restored'>): string[] {
  if (files.length === 0) return [];
  const what = how === 'undo' ? 'undone changes' : 'taken back an undo of changes';
  const named = namedFiles(
    files.map(({ path, change }) => `${path} (${change === 'removed' ? 'removed' : 'restored'})`),
    NAMED_TO_MODEL,
  );
  return [`The user has ${what} to files in ${root}: ${named}. Read a file again before you rely on it.`];
}

export function evolveCheckpoints(known: Checkpoints, event: Event): Checkpoints {
  switch (event.type) {
    case 'checkpoint.taken': {
      const { seq } = event;
      const { moment, root, tree, runs, left_out } = event.data;
      return {
        ...known,
        open: moment === 'before' && tree ? { seq, root, runs } : null,
        last: tree ? { root, tree } : null,
        givenUp: !tree,
        told: { problem: known.told.problem || !tree, leftOut: known.told.leftOut || left_out !== undefined },
      };
    }
    case 'files.restored':
      return { ...known, news: [...known.news, ...newsOf(event.data)] };
    case 'message.added':
      return event.data.kind === 'restored' ? { ...known, news: [] } : known;
    case 'turn.ended':
      return known.givenUp ? { ...known, givenUp: false } : known;
    case 'session.forked':
    case 'session.imported':
      return { ...known, open: null, last: null };
    default:
      return known;
  }
}

/** Each kind is given once in a session. */
export function checkpointNotices({ told }: Checkpoints, { problem, left_out }: Data<'checkpoint.taken'>): string[] {
  if (problem !== undefined)
    return told.problem ? [] : [`No checkpoint was taken, so changes to files cannot be undone: ${problem}`];
  return left_out === undefined || told.leftOut ? [] : [`Checkpoints, and so "annal undo", leave out ${left_out}.`];
}
