import { isDeepStrictEqual } from 'node:util';
import type { Given, Param, Params, Source } from '../../../shared/events/run.ts';
import type { Parameter } from '../../../shared/events/skill.ts';
import { type Session, turnOf } from '../session.ts';
import { floorOf, uploadsOf } from './history.ts';
import { parametersOf } from './reading.ts';
import type { Run } from './run.ts';
import { checkValue, type Files, isPath, itemsOf } from './values.ts';

const PRIORITY = ['message', 'upload', 'history', 'default'] as const;
const WITHIN_A_MESSAGE = ['typed', 'model', 'upload'] as const;

type Candidate = Pick<Given, 'value' | 'fault' | 'trailing'> & {
  source: Source;
  seq: number | null;
  via: Given['via'] | null;
  /** It was not given to this invocation. */
  inherited: boolean;
};

export type Resolution = {
  params: Params;
  missing: string[];
  given: Given[];
  /** Each parameter's candidates, best first. */
  ranked: { parameter: Parameter; candidates: Candidate[] }[];
};

export type Standing = Resolution & { run: Run };

/** Candidates come newest first, and the sort is stable, so the newest wins where all else is equal. */
function rank(candidates: readonly Candidate[]): Candidate[] {
  const way = ({ via }: Candidate): number => WITHIN_A_MESSAGE.indexOf(via ?? 'upload');
  return candidates.toSorted(
    (a, b) => PRIORITY.indexOf(a.source) - PRIORITY.indexOf(b.source) || (b.seq ?? 0) - (a.seq ?? 0) || way(a) - way(b),
  );
}

/** Uploads fill, in order, the file parameters that the message left open. With too many, none is picked. */
function assignUploads(
  parameters: readonly Parameter[],
  stated: readonly Given[],
  uploads: readonly string[],
  seq: number,
): Given[] {
  const files = parameters.filter(({ type }) => type === 'file');
  const open = files.filter(({ name }) => !stated.some((given) => given.name === name && given.seq >= seq));
  const named = stated.filter((given) => given.seq >= seq).flatMap(({ value }) => itemsOf(value));
  const spare = open.length > 0 ? uploads.filter((path) => !named.includes(path)) : uploads;
  const targets = open.length > 0 ? open : files;
  const [only, other] = targets;
  if (only?.list && !other && spare.length > 0) return [{ name: only.name, value: [...spare], seq, via: 'upload' }];
  if (open.length > 0 && spare.length > open.length) {
    return open.map(({ name }) => ({ name, value: spare.join(', '), seq, via: 'upload', fault: 'many_uploads' }));
  }
  return spare.flatMap((value, index) => {
    const target = targets[index] ?? targets.at(-1);
    return target ? [{ name: target.name, value: target.list ? [value] : value, seq, via: 'upload' } as const] : [];
  });
}

/** What earlier turns gave for a parameter of this name, newest first. */
function earlier(state: Session, run: Run, parameter: Parameter, files: Files): (Given & { inherited: boolean })[] {
  const { values, upload } = state.flow.history;
  const turn = turnOf(state).id;
  const found = values.toReversed().flatMap(({ given, isFile, run: id, invocation, turn: at, isOwn }) => {
    if (given.name !== parameter.name || isFile !== (parameter.type === 'file')) return [];
    if (invocation === run.invocation) return id === run.id && at !== turn ? [{ ...given, inherited: false }] : [];
    if (isOwn || parameter.history === false || (Array.isArray(given.value) && !parameter.list)) return [];
    const checked = isFile ? { value: given.value } : checkValue(parameter, given.value, files);
    return given.fault || 'fault' in checked ? [] : [{ ...given, ...checked, inherited: true }];
  });
  const onlyFile = parameter.type === 'file' && parametersOf(run).filter(({ type }) => type === 'file').length === 1;
  const attached =
    onlyFile && upload && parameter.history !== false
      ? [{ name: parameter.name, value: upload.path, seq: upload.seq, via: 'upload', inherited: true } as const]
      : [];
  return [...found, ...attached].filter(({ seq }) => seq > floorOf(state.flow.history, run.skill.name));
}

function candidatesFor(
  state: Session,
  run: Run,
  parameter: Parameter,
  given: readonly Given[],
  files: Files,
): Candidate[] {
  const request = turnOf(state).prompt.seq;
  const fresh = given.filter(({ name }) => name === parameter.name).map((one) => ({ ...one, inherited: false }));
  const said = [...fresh.toReversed(), ...earlier(state, run, parameter, files)].map((one): Candidate => {
    const now = one.via === 'upload' ? 'upload' : 'message';
    return { ...one, source: one.seq >= request ? now : 'history' };
  });
  const fallback =
    parameter.default === null
      ? []
      : [{ value: parameter.default, source: 'default', seq: null, via: null, inherited: false } as const];
  const ranked = rank([...said, ...fallback]);
  // One statement can arrive twice: typed, and again as the model read it.
  const firstOf = (one: Candidate): Candidate | undefined =>
    ranked.find(
      ({ seq, value, source }) => seq === one.seq && isDeepStrictEqual(value, one.value) && source === one.source,
    );
  return ranked.filter((one) => firstOf(one) === one);
}

/** A path that won is looked at again, since it may be gone or changed by now. */
function checkWinner(parameter: Parameter, [winner, ...others]: Candidate[], files: Files): Candidate[] {
  if (!winner) return [];
  return [
    isPath(parameter) && !winner.fault ? { ...winner, ...checkValue(parameter, winner.value, files) } : winner,
    ...others,
  ];
}

function paramOf(parameter: Parameter, [winner, ...others]: Candidate[], files: Files): Param | null {
  if (!winner || winner.fault) return null;
  const shown = ({ value, source, seq }: Candidate): Param['overrode'][number] => ({ value, source, seq });
  const found =
    parameter.type === 'file' ? itemsOf(winner.value).flatMap((path) => files.find(String(path)).file ?? []) : [];
  const hashes = found[0] && (parameter.list ? { files: found } : { sha256: found[0].sha256 });
  return { ...shown(winner), ...hashes, overrode: others.filter(({ fault }) => !fault).map(shown) };
}

/** Resolves every parameter of a run. `stated` is what this turn has given it so far, uploads aside. */
export function resolveRun(state: Session, run: Run, stated: readonly Given[], files: Files): Resolution {
  const { prompt, restarted } = turnOf(state);
  const parameters = parametersOf(run);
  const uploads = restarted || prompt.rerun ? [] : uploadsOf(prompt);
  const given = [...stated, ...assignUploads(parameters, stated, uploads, prompt.seq)];
  const ranked = parameters.map((parameter) => {
    return { parameter, candidates: checkWinner(parameter, candidatesFor(state, run, parameter, given, files), files) };
  });
  const resolved = ranked.map(({ parameter, candidates }) => ({
    parameter,
    candidates,
    param: paramOf(parameter, candidates, files),
  }));
  return {
    params: Object.fromEntries(resolved.flatMap(({ parameter, param }) => (param ? [[parameter.name, param]] : []))),
    // A wrong value leaves its parameter missing, whatever older value or default there is.
    missing: resolved
      .filter(({ parameter, candidates, param }) => !param && (parameter.required || candidates.length > 0))
      .map(({ parameter }) => parameter.name),
    given,
    ranked,
  };
}
