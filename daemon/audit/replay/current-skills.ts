import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Event } from '../../../shared/events/index.ts';
import { FlowStep, type Skill } from '../../../shared/events/skill.ts';
import type { HashedFile } from '../../../shared/events/values.ts';
import { joined } from '../../../shared/wording.ts';
import type { Caller } from '../../caller.ts';
import { type Masker, maskerFor } from '../../files/mask.ts';
import { type Catalog, skillsFrom } from '../../skills/catalog.ts';
import { loadSkill } from '../../skills/load.ts';
import type { SessionRow } from '../../store/event-store.ts';
import { type Decision, diffOf } from './decisions.ts';
import type { Batch, Difference } from './recheck.ts';

/**
 * Today's text in the recorded skill's place. Its path, hash, description and trust stay as recorded: where a skill is kept is no
 * edit, and a run notices a change before its confirmation only if there was one at the time.
 */
function withText(recorded: Skill, today: Skill): Skill {
  if (today.sha256 === recorded.sha256) return recorded;
  const { body, argument_hint, fork } = today;
  // The recorded figure may be the median of the runs before it.
  const flow = today.flow && { ...today.flow, estimate: recorded.flow?.estimate ?? today.flow.estimate };
  const allowed_tools = today.allowed_tools.map((rule) => rule.split(dirname(today.path)).join(dirname(recorded.path)));
  const trustIsKnown =
    (recorded.allowed_tools.length > 0 || recorded.flow?.steps) &&
    ![recorded.withheld, today.withheld].includes('hooks');
  const withheld = trustIsKnown ? recorded.withheld : today.withheld;
  return {
    ...recorded,
    body,
    arguments: today.arguments,
    argument_hint,
    fork,
    flow,
    allowed_tools,
    withheld,
  };
}

/** Today's names with the recorded hashes, so that a file changes just where it did at the time. */
function withNames(recorded: HashedFile[], today: readonly HashedFile[]): HashedFile[] {
  return today.map((file) => recorded.find(({ path }) => path === file.path) ?? file);
}

const withFiles = <E extends Event<'run.started' | 'run.revised'>>(event: E, files: HashedFile[]): E => ({
  ...event,
  data: { ...event.data, files },
});

/** A flow's declaration, a line for each thing. The estimate is left out, as the recorded one may be a median. */
function declarationOf({ name, flow }: Skill): Decision[] {
  const params = (flow?.params ?? []).map(
    ({ name, type, choices, default: fallback, required, description, ...limits }) =>
      `  ${name}: ${joined(type, choices.join(' | '), fallback !== null && `default ${JSON.stringify(fallback)}`, required ? 'required' : 'optional', description, Object.keys(limits).length > 0 && JSON.stringify(limits))}`,
  );
  const { secrets = [], lock, steps = [], on_failure: undo } = flow ?? {};
  const procedure = [
    ...secrets.map((secret) => `  ${secret.name}: a secret, from ${secret.env}`),
    ...(lock === undefined ? [] : [`it locks: ${lock}`]),
    ...steps.map((step) => `a step: ${JSON.stringify(FlowStep.parse(step))}`),
    ...(undo === undefined ? [] : [`on failure: ${undo}`]),
  ];
  const lines = flow
    ? [`/${name} declares the parameters:`, ...params, `and asks: ${flow.confirm ?? '(only in doubt)'}`, ...procedure]
    : [`/${name} is no flow`];
  return lines.map((text) => ({ seq: 0, text }));
}

/** Rewrites a log's inputs as if the skills had been what they are now. */
export class CurrentSkills {
  readonly #cwd: string;
  readonly #scan: (pluginDirs?: string[]) => Promise<Catalog>;
  #catalog: Catalog | undefined;
  readonly #masker: Masker;
  /** By the path that was recorded. */
  readonly #today = new Map<string, Skill>();
  /** The first edit to a flow's declaration. It counts even where no recorded decision turns on it, as under `--yes`. */
  redeclared: Difference | null = null;

  /** An imported session has no directory on this machine until it is resumed. */
  constructor(home: string, session: SessionRow, { cwd, env }: Caller) {
    this.#cwd = !session.imported && existsSync(session.cwd) ? session.cwd : cwd;
    this.#scan = (plugin_dirs) => skillsFrom(home, this.#cwd, env, { plugin_dirs });
    this.#masker = maskerFor(env);
  }

  /** Reads today's version of a recorded skill. That there is none is a difference. */
  async load({ seq, data }: Event<'skill.loaded'>): Promise<Difference | null> {
    if (this.#today.has(data.path)) return null;
    this.#catalog ??= await this.#scan();
    // A plugin that was given by a flag is where it was then.
    const flagged = data.plugin && existsSync(data.plugin.root) ? [data.plugin.root] : null;
    const entry = this.#catalog.find(data.name) ?? (flagged && (await this.#scan(flagged)).find(data.name));
    if (!entry)
      return { seq, diff: `--- ${data.path}\n+++ /dev/null\nNo skill ${data.name} is found from ${this.#cwd}.\n` };
    const today = this.#masker.json((await loadSkill(entry)).skill);
    this.#today.set(data.path, today);
    const [before, after] = [declarationOf(data), declarationOf(today)];
    if (!isDeepStrictEqual(before, after)) this.redeclared ??= { seq, diff: diffOf(before, after) };
    return null;
  }

  /** Leaves a skill as it was recorded from here on, until it is loaded again. */
  forget({ data }: Event<'skill.loaded'>): void {
    this.#today.delete(data.path);
  }

  apply({ input, decisions, cut }: Batch): Batch {
    return { input: this.#swap(input), decisions: decisions.map((event) => this.#swap(event)), cut };
  }

  #swap(event: Event): Event {
    if (event.type !== 'skill.loaded' && event.type !== 'run.started' && event.type !== 'run.revised') return event;
    const today = this.#today.get(event.data.path);
    if (!today) return event;
    const files = withNames(event.data.files, today.files);
    if (event.type === 'skill.loaded') return { ...event, data: { ...withText(event.data, today), files } };
    return withFiles(event, files);
  }
}
