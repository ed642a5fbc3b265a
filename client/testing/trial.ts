// One case, played once through a daemon.
import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { refusal } from '../../shared/errors.ts';
import type { Event } from '../../shared/events/index.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import { isObject, parseJson } from '../../shared/json.ts';
import type { ParamsOf, Target } from '../../shared/protocol/methods.ts';
import type { RunView, TurnEnd } from '../../shared/protocol/views.ts';
import { totalCost } from '../../shared/usage.ts';
import { describeCall } from '../../shared/wording.ts';
import { endOfError } from '../cli/print/turn.ts';
import { type Client, newCommandId } from '../connection/client.ts';
import type { Case, Turn } from './case.ts';
import { type Mismatch, mismatches, type Observed } from './expect.ts';
import { needsTrust } from './find.ts';
import { about, isNo, turnOf } from './flags.ts';
import { judgesPrompt, unmet } from './judge.ts';
import { eventsOf, filledIn, ofType, type Places, placesIn, type Tree, treeOf } from './log.ts';
import { ScriptedModel } from './scripted-model.ts';
import type { Stage } from './stage.ts';

const TURN_MS = { scripted: 120_000, live: 900_000 };
/** How many of an eval's permission questions are answered with a no, before it is judged as it stands. */
const DECLINED = 20;

/** `budget` is what is left to spend. */
type Live = { model: string; judge: string; budget: number | undefined };

type Failure = { turn: number; line: number; say: string; mismatches: Mismatch[]; notices: string[] };

/** The judge's cost is apart, so that models can be compared. Either is null where a price is unknown. */
export type Played = {
  failure: Failure | null;
  cost_usd: number | null;
  judge_cost_usd: number | null;
  duration_ms: number;
};

const textsIn = (value: unknown): string[] =>
  typeof value === 'string' ? [value] : isObject(value) ? Object.values(value).flatMap(textsIn) : [];

/** Compacting an empty session is admitted as any turn is, and asks the model nothing. */
export async function checkModels(stage: Stage, models: string[], budget: number | undefined): Promise<void> {
  const client = stage.clientAt(stage.root, {});
  const admit = (options: TurnOptions): Promise<unknown> =>
    client.request('prompt', { command: newCommandId(), text: '/compact', options });
  for (const model of models) {
    await about(`--model ${model}`, () => admit({ model }));
    if (budget === undefined) continue;
    await admit({ model, max_budget_usd: budget }).catch(() => {
      throw refusal(
        `the price of ${model} is not known, so --max-budget-usd cannot be kept to. Leave one of them out.`,
      );
    });
  }
}

export async function play(testCase: Case, stage: Stage, live: Live | null): Promise<Played> {
  const { project, places } = await about(testCase.file, () => stage.projectFor(testCase));
  const model = live ? null : new ScriptedModel();
  const client = stage.clientAt(project, (await model?.listen()) ?? {});
  try {
    return await new Trial(testCase, client, places, model, live).play();
  } finally {
    model?.close();
    // While its files are young, the disk has little to do for that.
    await rm(project, { recursive: true, force: true }).catch(() => {});
  }
}

class Trial {
  readonly #session = randomUUID();
  #isStored = false;
  #tree: Tree = new Map();
  #run: RunView | undefined;
  #notices: string[] = [];

  constructor(
    private readonly testCase: Case,
    private readonly client: Client,
    private readonly places: Places,
    private readonly model: ScriptedModel | null,
    private readonly live: Live | null,
  ) {}

  async play(): Promise<Played> {
    const { testCase, client, model } = this;
    const { skill, turns, judged } = testCase;
    if (skill.trusted) await client.request('trust', {});
    if (model) model.fillIn = (reply) => this.#filledIn(reply);
    const started = performance.now();
    const played: Played = { failure: null, cost_usd: 0, judge_cost_usd: 0, duration_ms: 0 };
    for (const [index, turn] of turns.entries()) {
      const observed = await about(`${testCase.file}:${turn.line}`, () => this.#take(turn, index === 0));
      played.duration_ms = Math.round(performance.now() - started);
      played.cost_usd = model ? 0 : this.#spent();
      const wrong = mismatches(await this.#filledIn(turn.expect), observed);
      if (judged && wrong.length === 0) {
        const { text, options } = judgesPrompt(turn.say, judged, observed);
        const verdict = await this.#prompt({ text, options: { ...options, model: this.live?.judge } });
        played.judge_cost_usd = verdict.result.total_cost_usd;
        wrong.push(...unmet(judged, verdict));
      }
      if (wrong.length === 0) continue;
      // Later turns would only repeat the news.
      played.failure = { turn: index + 1, line: turn.line, say: turn.say, mismatches: wrong, notices: this.#notices };
      break;
    }
    // Neither a lock nor a job may outlast its case.
    const lingers = (event: Event): boolean => event.type === 'lock.taken' || 'job' in event.data;
    if ([...this.#tree.values()].flat().some(lingers)) await client.request('delete', { session: this.#session });
    return played;
  }

  /** The output and work folders are known only from the log. */
  async #filledIn<T>(value: T): Promise<T> {
    const needsLog = this.#isStored && JSON.stringify(value).includes('${ANNAL_');
    const events = needsLog ? await eventsOf(this.client, this.#session, this.#tree.get(this.#session)) : [];
    return filledIn(value, { ...placesIn(events, this.testCase.skill.name), ...this.places });
  }

  #spent(): number | null {
    return totalCost(ofType([...this.#tree.values()].flat(), 'model.responded').map(({ data }) => data.cost_usd));
  }

  #prompt(params: Omit<ParamsOf<'prompt'>, 'command'>): Promise<TurnEnd> {
    const { live } = this;
    const left = live?.budget === undefined ? [] : [Math.max(live.budget - (this.#spent() ?? 0), Number.MIN_VALUE)];
    const budgets = [...left, params.options?.max_budget_usd ?? []].flat();
    const options: TurnOptions = {
      ...params.options,
      model: params.options?.model ?? live?.model,
      timeout_ms: params.options?.timeout_ms ?? (live ? TURN_MS.live : TURN_MS.scripted),
      max_budget_usd: budgets.length > 0 ? Math.min(...budgets) : undefined,
    };
    return this.client
      .request('prompt', { ...params, options, command: newCommandId(), cancel_on_exit: true }, (item) => {
        if (item.kind === 'accepted' && item.session_id === this.#session) this.#isStored = true;
        if (item.kind === 'notice') this.#notices.push(item.text);
        if (item.kind === 'event' && item.event.type === 'notice.given') this.#notices.push(item.event.data.text);
      })
      .then(
        (end) => end ?? endOfError('the turn gave no result.', null),
        (error: unknown) => endOfError(error, null),
      );
  }

  /** A yes to a permission question grants as much as a flag does. */
  async #target(text: string): Promise<Target> {
    if (!this.#isStored) return { id: this.#session };
    if (this.testCase.skill.trusted) return { resume: this.#session };
    const { question, last_seq: seen } = await this.client.request('status', { session: this.#session });
    if (question?.kind === 'permission' && !isNo(text))
      throw needsTrust(`any answer but "no" to ${describeCall(question.tool)}`);
    return { resume: this.#session, seen };
  }

  async #take(turn: Turn, isFirst: boolean): Promise<Observed> {
    const { testCase, client, model } = this;
    const { skill } = testCase;
    const project = client.place.cwd;
    const [text, ofCase, ofTurn] = await this.#filledIn<[string, string[], string[]]>([
      turn.say,
      testCase.flags,
      turn.flags,
    ]);
    const { options, files } = await turnOf([...ofCase, ...ofTurn], project);
    if (skill.plugin && skill.trusted) options.plugin_dirs = [...(options.plugin_dirs ?? []), skill.plugin];
    // A file among the case's own flags is attached once.
    const attached = isFirst ? files : (await turnOf(ofTurn, project)).files;
    const stdin = turn.stdin === undefined ? undefined : { text: turn.stdin };
    model?.replies.push(...structuredClone(turn.model ?? []));
    this.#notices = [];
    let end = await this.#prompt({ text, target: await this.#target(text), options, files: attached, stdin });
    for (let times = 0; testCase.judged && end.result.question?.kind === 'permission' && times < DECLINED; times++) {
      this.#notices.push(
        `${describeCall(end.result.question.tool)} was declined. --sandbox or --permission-mode allows more.`,
      );
      end = await this.#prompt({ text: 'no', target: { resume: this.#session }, options });
    }
    // Replies that a question held up are for the turn that answers it.
    if (model && !['permission', 'ask', 'plan'].includes(end.result.question?.kind ?? '')) model.replies = [];
    const { runs } = end.result;
    this.#run = runs.findLast((run) => run.skill === skill.name) ?? this.#run;
    const before = this.#tree;
    if (this.#isStored) this.#tree = await treeOf(client, this.#session, before);
    const events = [...this.#tree].flatMap(([id, all]) => all.slice(before.get(id)?.length ?? 0));
    const own = this.#tree.get(this.#session) ?? [];
    const requests = turn.expect.sent ? await this.#requestsSince(before) : [];
    return { end, run: this.#run, project, outputs: placesIn(own, skill.name).ANNAL_OUTPUT_DIR, events, requests };
  }

  async #requestsSince(before: Tree): Promise<string[]> {
    const texts: string[] = [];
    const made = (tree: Tree, session: string): number => ofType(tree.get(session) ?? [], 'model.requested').length;
    for (const session of this.#tree.keys()) {
      for (let number = made(before, session) + 1; number <= made(this.#tree, session); number++) {
        let body = '';
        await this.client.request('request', { session, number }, (item) => {
          if (item.kind === 'text') body += item.text;
        });
        texts.push(textsIn(parseJson(body)).join('\n'));
      }
    }
    return texts;
  }
}
