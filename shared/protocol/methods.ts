import * as z from 'zod/mini';
import type { FileChange } from '../events/checkpoint.ts';
import type { LoggedEvent } from '../events/index.ts';
import { ParamValue } from '../events/skill.ts';
import { TurnOptions } from '../events/turn.ts';
import { Count, PermissionMode, Seq, Strings } from '../events/values.ts';
import type {
  Diagnosis,
  Field,
  Finding,
  HookView,
  InboxEntry,
  JobView,
  Live,
  LocatedSkill,
  PastPrompt,
  ReplayReport,
  RuleView,
  RunView,
  SearchHit,
  SessionView,
  SkillPlan,
  SkillStats,
  SkillView,
  StatusView,
  TurnEnd,
  Verdict,
  Verification,
} from './views.ts';
import { Seal } from './views.ts';

const text = z.optional(z.string());
const flag = z.optional(z.boolean());
const reason = z.string().check(z.maxLength(10_000));
const amount = z.optional(z.number().check(z.gte(0)));
/** An id, a unique id prefix, or a name. */
const session = z.string();
/** Chosen by the client. A command sent twice with the same id takes effect once. */
const command = z.string().check(z.minLength(1), z.maxLength(100));

/** Which session a prompt goes to. With none of `resume`, `continue` and `answer`, a new one. */
const Target = z.strictObject({
  resume: text,
  continue: flag,
  answer: text,
  /** The last `seq` that the user has seen. The prompt answers no question asked after it. */
  seen: z.optional(Count),
  fork: flag,
  at: z.optional(Seq),
  /** The id and name of a new session or fork. */
  id: text,
  name: text,
  /** Moves the session to this directory. */
  cwd: text,
  /** Moves it to the git worktree of this name, which is made if need be. With true, the name is generated. */
  worktree: z.optional(z.union([z.string(), z.literal(true)])),
});
export type Target = z.infer<typeof Target>;

/** A flow's values by name. They are bound as they are, and no model reads them. */
const Values = z.record(z.string(), ParamValue);

/** An answer that is not read as words: consent, a flow's values, or what was chosen for each part of an `ask`. */
const TypedAnswer = z.union([
  z.strictObject({ yes: z.literal(true) }),
  z.strictObject({ yes: z.literal(false), reason: z.optional(reason) }),
  z.strictObject({ values: Values }),
  z.strictObject({ choices: z.array(Strings) }),
]);
export type TypedAnswer = z.infer<typeof TypedAnswer>;

const turn = {
  command,
  target: z.optional(Target),
  options: z.optional(TurnOptions),
  files: z.optional(Strings),
  /** Piped data: the text itself, or a file that holds it and may be removed once the prompt is accepted. */
  stdin: z.optional(z.union([z.strictObject({ text: z.string() }), z.strictObject({ path: z.string() })])),
  /** Respond as soon as the prompt is stored. */
  detach: flag,
  /** Cancel the prompt if this connection closes before its turn has ended or asked. */
  cancel_on_exit: flag,
  /** Stream the subagents' events too. */
  subagents: flag,
  /** When sending a command again after a lost connection: the last `seq` received. */
  after: z.optional(Count),
};

/** `since` and `until` are ISO 8601 times, and both are included. A `value` is text, as a person would type it. */
const runFilter = {
  skill: text,
  session: text,
  since: text,
  until: text,
  phase: text,
  user: text,
  params: z.optional(z.array(z.strictObject({ name: z.string(), value: z.string() }))),
  limit: z.optional(Seq),
};

/** How far a reader of all sessions has come in each: the `seq` of an event, and the start of its hash. */
const Marks = z.record(z.string(), z.tuple([Seq, z.string()]));
export type Marks = z.infer<typeof Marks>;

/** The parameters of each method. Relative paths are taken from the `cwd` of the handshake. */
export const PARAMS = {
  prompt: z.strictObject({
    ...turn,
    text: z.string(),
    /** For the flow that `text` names. */
    values: z.optional(Values),
  }),
  answer: z.strictObject({
    ...z.pick(z.object(turn), {
      command: true,
      options: true,
      detach: true,
      cancel_on_exit: true,
      subagents: true,
      after: true,
    }).shape,
    question: z.string(),
    answer: TypedAnswer,
  }),
  /** With `only_recorded`, it is refused where a file of the skill would have to be today's. */
  rerun: z.strictObject({ ...turn, run: z.string(), current_skills: flag, only_recorded: flag }),
  resume: z.strictObject({ ...turn, run: z.string() }),
  /** What a prompt with this target would find. It changes nothing. */
  locate: z.strictObject({ target: Target, options: turn.options }),
  /** With `question`, only the one whose id starts so. With `full`, each has all that a form needs. */
  inbox: z.strictObject({ question: text, full: flag }),
  /** `signature` is of `signedText`, by `ssh-keygen -Y sign`. */
  approve: z.strictObject({ command, question: z.string(), reason: z.optional(reason), signature: z.optional(reason) }),
  reject: z.strictObject({ command, question: z.string(), reason }),
  attach: z.strictObject({ session, after: z.optional(Count), subagents: flag }),
  cancel: z.strictObject({ command, session, prompt: z.optional(Seq) }),
  mode: z.strictObject({ command, session, mode: PermissionMode }),
  /** From a command that a session's tool is running. */
  progress: z.strictObject({ session, text: z.string().check(z.maxLength(1000)), done: amount, total: amount }),
  jobs: z.strictObject({ session, stop: text }),
  permissions: z.strictObject({ revoke: text }),
  /** `until` is the last `seq` wanted, and does not go with `follow`. */
  log: z.strictObject({ session, after: z.optional(Count), until: z.optional(Count), follow: flag }),
  /** To resume, send all `marks` received so far, in place of `since`. */
  'log.all': z.strictObject({ since: text, marks: z.optional(Marks), follow: flag }),
  /** With `follow`, the list and its changes come as items. */
  sessions: z.strictObject({ follow: flag }),
  status: z.strictObject({ session }),
  /** With `session`, of its project rather than the client's. */
  history: z.strictObject({ session: text }),
  /** With `stream`, the runs come as items, and the result is empty. */
  runs: z.strictObject({ ...runFilter, stream: flag }),
  /** With `time_zone`, such as `Europe/Oslo`, each skill has its `days`. */
  'runs.stats': z.strictObject({ ...runFilter, time_zone: text }),
  run: z.strictObject({ run: z.string() }),
  'run.log': z.strictObject({ run: z.string() }),
  /** `file` is another of the skill's folder, in place of its SKILL.md. */
  'run.source': z.strictObject({ run: z.string(), file: z.optional(z.string()) }),
  /** `seq` is that of its `model.requested`, in place of `number`. */
  request: z.strictObject({ session, number: z.optional(Seq), seq: z.optional(Seq) }),
  /** The client signs a seal, and checks its signature before it passes one. */
  seal: z.strictObject({}),
  verify: z.strictObject({
    session: text,
    head: text,
    file: text,
    allow_redacted: flag,
    seal: z.optional(Seal),
    allow_deleted: flag,
    files: flag,
  }),
  replay: z.strictObject({ session, current_skills: flag }),
  export: z.strictObject({ session, format: z.enum(['jsonl', 'md', 'html']) }),
  import: z.strictObject({ file: z.string() }),
  search: z.strictObject({ text: z.string() }),
  redact: z.strictObject({ session, text: z.string() }),
  delete: z.strictObject({ session }),
  /** Of the last turn that changed files, or of `run`, or of all that came after the event `to`. */
  diff: z.strictObject({ session, run: text, to: z.optional(Count) }),
  undo: z.strictObject({ command, session, run: text, to: z.optional(Count), force: flag }),
  redo: z.strictObject({ command, session, force: flag }),
  'state.get': z.strictObject({ session, skill: text }),
  'state.set': z.strictObject({ command, session, skill: text, key: z.string(), value: z.unknown() }),
  'state.clear': z.strictObject({ command, session, skill: text }),
  'state.fail': z.strictObject({ command, session, skill: text, reason: z.string() }),
  /** With `session`, the skills seen from its directory, and else from `cwd`. */
  skills: z.strictObject({ session: text, cwd: text, plugin_dirs: z.optional(z.array(z.string())), settings: text }),
  'skills.show': z.strictObject({ name: z.string() }),
  'skills.check': z.strictObject({ path: text }),
  /** `path` is as for `skills.check`. With `from`, none has more trust than the project that holds that file. */
  'skills.locate': z.strictObject({ path: text, from: text }),
  'skills.new': z.strictObject({ name: z.string() }),
  /** These three change nothing. Each gives a plan, which `skills.apply` carries out while the connection lasts. */
  'skills.add': z.strictObject({
    source: z.string(),
    skills: z.optional(Strings),
    plugins: z.optional(Strings),
    user: flag,
  }),
  'skills.update': z.strictObject({ names: z.optional(Strings), user: flag }),
  'skills.remove': z.strictObject({ names: Strings, user: flag }),
  'skills.apply': z.strictObject({ plan: z.string() }),
  trust: z.strictObject({ revoke: flag }),
  doctor: z.strictObject({}),
  backup: z.strictObject({ file: z.string() }),
};

export type Method = keyof typeof PARAMS;
export type ParamsOf<M extends Method> = z.infer<(typeof PARAMS)[M]>;

export const isMethod = (name: string): name is Method => Object.hasOwn(PARAMS, name);

export type SessionEvent = LoggedEvent & { session_id: string };

export type Piece = { kind: 'delta' | 'thinking'; request: number; offset: number; text: string };

/** What a method streams before it responds. */
export type Item =
  /** The prompt is stored, at `seq`. First from `prompt`, `rerun`, `resume` and `attach`, and again for each turn that `wait` leads to. */
  | { kind: 'accepted'; session_id: string; seq: number; cwd: string; model: string; tools: string[] }
  /** Something for the user that is in no log. */
  | { kind: 'notice'; text: string }
  | { kind: 'event'; event: LoggedEvent }
  /** An event of the subagent that this call began. It comes before the `agent.progressed` or `agent.reported` that covers it. */
  | { kind: 'subagent'; call: string; session_id: string; model: string; event: LoggedEvent }
  /** More of the reply, or of the thinking, that answers the `model.requested` at `request`, starting at UTF-16 index `offset`. It is on disk already. */
  | Piece
  /** How the running command stands: its last lines, and what it last reported. It is on disk already. */
  | ({ kind: 'live' } & Live)
  /** The next piece of a document: an export, a diff, a request's body, or a replay's conversation. */
  | { kind: 'text'; text: string }
  /** The next events of `log.all`. */
  | { kind: 'logged'; events: SessionEvent[]; marks: Marks }
  /** Sessions that are new or have changed, and the ids of those that are gone. With `whole`, it is the entire list. */
  | { kind: 'sessions'; whole: boolean; sessions: SessionView[]; removed: string[] }
  | { kind: 'runs'; runs: RunView[] }
  | { kind: 'progress'; done: number; total: number };

/** What each method responds with. */
export type Results = {
  /** Null with `detach`. */
  prompt: TurnEnd | null;
  answer: TurnEnd | null;
  rerun: TurnEnd | null;
  resume: TurnEnd | null;
  /** The session that it would go on in or copy, and its directory, or else the checkout that this would be made from. */
  locate: { session_id: string | null; cwd: string; mode?: PermissionMode };
  inbox: InboxEntry[];
  approve: Verdict;
  reject: Verdict;
  attach: TurnEnd;
  /** False where there was nothing to cancel. */
  cancel: { cancelled: boolean };
  /** False where no turn was under way. */
  mode: { changed: boolean };
  /** False where the caller is no command that a turn is waiting for. */
  progress: { shown: boolean };
  jobs: JobView[];
  permissions: RuleView[];
  log: null;
  'log.all': null;
  sessions: SessionView[];
  status: StatusView;
  history: PastPrompt[];
  runs: RunView[];
  'runs.stats': SkillStats[];
  run: RunView;
  /** The session that began it, which a fork's copy is not in, and the one at the top of its tree. */
  'run.log': { origin: string; root: string };
  'run.source': { base64: string; redacted: boolean };
  request: { redacted: boolean };
  seal: Seal;
  verify: Verification[];
  replay: ReplayReport;
  export: null;
  import: { session_id: string; added: number; head: string };
  search: SearchHit[];
  /** The `maybe` lists name binary files: those that were overwritten, and those in which the text was not found as it is. */
  redact: {
    sessions: string[];
    events: number;
    files: string[];
    maybe_spoiled: string[];
    maybe_missed: string[];
    /** How many were dropped. */
    checkpoints: number;
  };
  delete: { session_id: string; forks: string[] };
  /** Paths are from the project's root. `left_out` is what checkpoints do not hold, with a `/` after a folder. */
  diff: { files: FileChange[]; left_out: string[] };
  /** What the command itself did to each file: one that the turn had added is `removed`. */
  undo: { files: FileChange[]; left_out: string[] };
  redo: { files: FileChange[]; left_out: string[] };
  'state.get': Record<string, unknown>;
  'state.set': null;
  'state.clear': null;
  'state.fail': null;
  skills: SkillView[];
  /** `fields` is null unless the skill is a flow, and `source` unless a lock says where it was installed from. */
  'skills.show': { fields: Field[] | null; source: string | null };
  'skills.check': { checked: number; findings: Finding[] };
  'skills.locate': LocatedSkill[];
  'skills.new': { path: string };
  'skills.add': SkillPlan;
  'skills.update': SkillPlan;
  'skills.remove': SkillPlan;
  /** Copies of the edited folders that were replaced or removed. */
  'skills.apply': { kept: string[] };
  trust: { project: string; trusted: boolean; hooks: HookView[] };
  doctor: Diagnosis[];
  backup: { file: string };
};
