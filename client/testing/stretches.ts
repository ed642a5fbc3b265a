// The turns of a session that a recorded case repeats, and what keeps it from doing so.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import type { Data, Event } from '../../shared/events/index.ts';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import type { LocatedSkill, RunView } from '../../shared/protocol/views.ts';
import { runsOf } from '../../shared/runs.ts';
import { ofType, setupIn } from './log.ts';

/** A prompt, and all that followed until its turn paused or ended. */
export type Stretch = {
  seq: number;
  prompt: Data<'prompt.received'>;
  events: Event[];
  end: Event<'turn.ended' | 'turn.paused'>;
};

function stretchesOf(events: Event[]): Stretch[] {
  const prompts = new Map(ofType(events, 'prompt.received').map((event) => [event.seq, event]));
  let from = 0;
  return events.flatMap((end, at) => {
    if (end.type !== 'turn.ended' && end.type !== 'turn.paused') return [];
    const own = events.slice(from, at + 1);
    from = at + 1;
    const prompt = prompts.get(end.data.prompt);
    prompts.delete(end.data.prompt);
    return prompt ? { seq: prompt.seq, prompt: prompt.data, events: own, end } : [];
  });
}

/** From the first prompt that gave the run a value, to the last turn that it had a part in. No case can sign, so it ends at such an approval. */
export function stretchesFor(run: RunView, events: Event[]): Stretch[] {
  const all = stretchesOf(events.slice(0, signatureIn(events, run)?.seq));
  const sources = Object.values(run.params).map(({ seq }) => seq);
  const hasPart = (stretch: Stretch): boolean => stretch.events.some((event) => runsOf(event).includes(run.id));
  let first = all.findIndex((stretch) => hasPart(stretch) || sources.includes(stretch.seq));
  while (first > 0 && all[first - 1]?.end.type === 'turn.paused') first--;
  if (first === -1) throw refusal(`the turn of run ${run.id} has not ended. Record it once it has.`);
  const stretches = all.slice(first, all.findLastIndex(hasPart) + 1);
  const obstacles = stretches.map((stretch, at) => obstacleIn(stretch, stretches[at - 1]));
  const obstacle = obstacles.find(Boolean) ?? changeIn(stretches, run);
  if (obstacle) throw refusal(`run ${run.id} ${obstacle}.`);
  return stretches;
}

export const signatureIn = (events: Event[], run: RunView): Event | undefined =>
  ofType(events, 'approval.given').find(({ data }) => data.run === run.id && data.signed);

/** A case's files are all there from its start, so none can come or change while its flow asks. */
function changeIn(stretches: Stretch[], { id, confirmed }: RunView): string | undefined {
  const all = stretches.flatMap(({ events }) => events);
  const started = ofType(all, 'run.started').find(({ data }) => data.run === id)?.seq ?? 0;
  const asking = all.filter(({ seq, time }) => seq > started && (!confirmed || time <= confirmed.time));
  const facts = ofType(asking, 'files.inspected').flatMap(({ data }) => data.files);
  const changed = facts.find((one) =>
    facts.some(
      (other) => [other.typed, other.file?.path].includes(one.typed) && other.file?.sha256 !== one.file?.sha256,
    ),
  );
  const what = changed?.typed ?? ofType(asking, 'run.revised')[0]?.data.path;
  return what && `saw ${what} appear or change between its turns, which a case cannot repeat. Record another`;
}

/** Why a case could not repeat this turn. */
function obstacleIn({ prompt, end, events }: Stretch, before: Stretch | undefined): string | undefined {
  if (prompt.resume && before?.end.data.outcome !== 'waiting')
    return 'was resumed after it had stopped, which a case cannot repeat. Record one that went straight through';
  if (prompt.rerun) return 'is a rerun. Record the run that it repeats';
  if (['cancelled', 'timeout', 'max_budget'].includes(end.data.outcome))
    return 'was cut short. Record one that ended by itself';
  if (prompt.options.shell || events.some(({ type }) => ['prompt.joined', 'session.recovered'].includes(type)))
    return 'was steered or interrupted, which a case cannot repeat. Record another';
  const asked = events.findLast(({ type }) => type === 'model.responded' || type === 'model.failed');
  return asked?.type === 'model.failed' ? 'failed in the model, and not in the skill. Record another' : undefined;
}

/** What the run had, and its case will lack. `own` are the events of its turns, and `whole` the session's up to them. */
export function lacksOf(skill: LocatedSkill, own: Event[], whole: Event[]): string[] {
  const { folders } = setupIn(whole);
  const started = ofType(own, 'run.started').map(({ data }) => data);
  const shelfOf = (path: string): string => dirname(dirname(path));
  const isAtHand = ({ skill: name, path }: (typeof started)[number]): boolean =>
    name === skill.name || [shelfOf(skill.path), join(PACKAGE_ROOT, 'skills')].includes(shelfOf(path));
  const agents = join(folders?.config ?? join(folders?.home ?? '', '.claude'), 'agents');
  const isUsers = (type: string): boolean => skill.scope !== 'user' && existsSync(join(agents, `${type}.md`));
  const things = [
    ...started.flatMap((run) => (isAtHand(run) ? [] : `the skill /${run.skill}`)),
    ...ofType(own, 'agent.started').flatMap(({ data }) => (isUsers(data.type) ? `your agent ${data.type}` : [])),
    ...ofType(own, 'tool.started').flatMap(({ data }) => (data.name.startsWith('mcp__') ? data.name : [])),
  ];
  const secrets =
    ofType(whole, 'skill.loaded').findLast(({ data }) => data.name === skill.name)?.data.flow?.secrets ?? [];
  return [
    ...[...new Set(things)].map(
      (thing) => `the run used ${thing}, which the case lacks. Add it to "files" or "flags".`,
    ),
    ...secrets.flatMap(({ env, required }) => (required ? `the case holds no secret, so it needs ${env} set.` : [])),
  ];
}
