import * as z from 'zod/mini';
import type { Question } from '../events/question.ts';
import { Confirmation, type Param, Params } from '../events/run.ts';
import type { Parameter, Scope } from '../events/skill.ts';
import { NamedStep } from '../events/step.ts';
import type { JobEnd, Todo } from '../events/tool.ts';
import type { Denial } from '../events/turn.ts';
import { Count, HashedFile, JsonObject, type PermissionMode, Person, Strings, Usage } from '../events/values.ts';

export const StepView = z.extend(NamedStep, {
  status: z.enum(['pending', 'running', 'waiting', 'done', 'failed', 'skipped']),
  attempts: Count,
  started: z.nullable(z.string()),
  ended: z.nullable(z.string()),
  /** Those given to the question that it last asked. */
  approvals: z.array(
    z.object({
      user: z.string(),
      host: z.string(),
      time: z.string(),
      reason: z.nullable(z.string()),
      principal: z.nullable(z.string()),
    }),
  ),
});
export type StepView = z.infer<typeof StepView>;

export const RunView = z.object({
  id: z.string(),
  session_id: z.string(),
  skill: z.string(),
  skill_sha256: z.string(),
  path: z.string(),
  files: z.array(HashedFile),
  invoked_by: z.enum(['user', 'model']),
  /** Who sent the prompt of the turn that began it. */
  started_by: z.nullable(Person),
  arguments: z.string(),
  params: Params,
  missing: Strings,
  confirmed: z.nullable(Confirmation),
  phase: z.string(),
  state: JsonObject,
  outputs: z.array(HashedFile),
  started: z.string(),
  ended: z.nullable(z.string()),
  usage: Usage,
  total_cost_usd: z.nullable(z.number()),
  /** The runs that were open during some of the same requests, and count their tokens and cost too. */
  cost_shared_with: Strings,
  /** How many of its calls a rule, the mode, the gate or the user refused. */
  refused: Count,
  steps: z.array(StepView),
});
export type RunView = z.infer<typeof RunView>;

/** One skill's runs, summed up. A request that several runs of a session share is split evenly among them. */
export type SkillStats = {
  skill: string;
  runs: number;
  done: number;
  failed: number;
  cancelled: number;
  unfinished: number;
  /** Both are of the `done` runs. */
  median_seconds: number | null;
  median_cost_usd: number | null;
  /** Null if a price is unknown. `known_cost_usd` is then the rest. */
  total_cost_usd: number | null;
  known_cost_usd: number;
  unknown_cost_runs: number;
  shared_cost_runs: number;
  /** Only with `time_zone`. Oldest first. */
  days?: DayStats[];
};

/** The runs that started on a `day`, such as 2026-03-31. `seconds` is what those that have ended spent executing. */
export type DayStats = { day: string; runs: number; failed: number; seconds: number; known_cost_usd: number };

export type SessionState = 'idle' | 'running' | 'waiting';

export type SessionView = {
  id: string;
  name: string | null;
  cwd: string;
  state: SessionState;
  title: string;
  updated: string;
};

export type StatusView = {
  id: string;
  name: string | null;
  /** For a subagent: the session at the top of its tree. */
  root?: string;
  cwd: string;
  state: SessionState;
  last_seq: number;
  question: Question | null;
  runs: RunView[];
  model: string | null;
  /** Of the turn that is under way, or else of the settings. */
  mode: PermissionMode;
  /** Whether the latest turn had the sandbox on. */
  sandbox: boolean;
  /** Whether a client that leaves should say so, with a prompt that `leaves`. */
  awaits_leaving: boolean;
  todos: Todo[];
  /** The subagents that are at work. `id` is that of each one's own session. */
  agents: { id: string; type: string; description: string; state: 'running' | 'waiting' }[];
  context: { tokens: number; window: number } | null;
  usage: Usage;
  total_cost_usd: number | null;
};

/** The object that `--output-format json` prints. */
export type TurnResult = {
  type: 'result';
  subtype:
    | 'success'
    | 'needs_input'
    | 'error_max_turns'
    | 'error_max_budget_usd'
    | 'error_timeout'
    | 'error_max_structured_output_retries'
    | 'error_during_execution';
  is_error: boolean;
  result: string;
  session_id: string | null;
  num_turns: number;
  duration_ms: number;
  total_cost_usd: number | null;
  usage: Usage;
  permission_denials: Denial[];
  runs: RunView[];
  question: Question | null;
  structured_output?: JsonObject;
};

/** `reply` is the turn's last reply, which `result.result` holds too unless there is an `error`. */
export type TurnEnd = { exit: 0 | 1 | 2 | 3 | 130; reply: string; error: string | null; result: TurnResult };

/** `alias` is another name by which it can be typed. */
export type SkillView = {
  name: string;
  alias?: string;
  description: string;
  path: string;
  scope: Scope;
  problems: string[];
};

/** `folder` is null for a command file, and `plugin` is the folder of the plugin that brings it. */
export type LocatedSkill = Pick<SkillView, 'name' | 'path' | 'scope'> & {
  folder: string | null;
  plugin: string | null;
  trusted: boolean;
};

/** `runs` is its command, address or prompt. */
export type HookView = { event: string; matcher: string; runs: string; source: string };

export type InboxEntry = Pick<Question, 'id' | 'kind' | 'text'> & {
  session_id: string;
  run: string | null;
  asked: string;
  /** Only with `full`. `fields` are the parameters of the flows that wait. */
  question?: Question;
  fields?: Field[];
};

/** A flow's parameter, and the value that it has so far. */
export type Field = Parameter & { given: Param | null };

/** `missing` is how many approvals are still needed. */
export type Verdict = { question: string; run: string; session_id: string; missing: number };

export type PastPrompt = { session_id: string; time: string; text: string };

export type Finding = { path: string; line: number; level: 'error' | 'warning'; message: string; fix: string };

/** Something that a skill or plugin would be granted or would run. `file` is from its folder, and empty for a server. */
export type SkillGrant = {
  kind: 'tool' | 'command' | 'step' | 'secret' | 'hook' | 'server' | 'bin';
  text: string;
  file: string;
  /** False where the installed one has it too. */
  is_new: boolean;
};

export type SkillChange = {
  action: 'add' | 'update' | 'remove';
  kind: 'skill' | 'plugin';
  name: string;
  path: string;
  source: string;
  commit: string | null;
  files: number;
  grants: SkillGrant[];
  notes: string[];
  /** From what is installed now; empty if nothing is. */
  diff: string;
};

/** What `skills.apply` would do. `trusted` is false where the grants would wait for `annal trust`. */
export type SkillPlan = {
  id: string;
  lock: string;
  trusted: boolean;
  changes: SkillChange[];
  /** The names of those that are up to date. */
  current: string[];
  notes: string[];
  /** What could not be updated, and why. */
  problems: string[];
};

/** The head of each session at one time. */
export const Seal = z.strictObject({
  time: z.string(),
  sessions: z.array(z.strictObject({ id: z.string(), count: z.number(), head: z.string() })),
});
export type Seal = z.infer<typeof Seal>;

/** Who deleted a session, when, and how far it had come. */
export type Tombstone = Person & { session_id: string; time: string; count: number; head: string };

export type Verification = {
  session_id: string;
  ok: boolean;
  count: number;
  head: string | null;
  /** `seq` is null for a fault that belongs to no one event. */
  faults: { seq: number | null; message: string }[];
  /** The `seq` of each event whose payload was scrubbed. */
  redacted: number[];
  /** Those below it, at any depth. Their faults are among its own. */
  subagents?: Verification[];
  /** How many events the seal gives it, if it is in the seal. */
  sealed?: number;
  /** For a sealed session that is no longer there. */
  deleted?: Tombstone;
  /** With `files`: how many are as recorded, and the paths of those that are another machine's. Any other is a fault. */
  outputs?: { matched: number; unchecked: string[] };
};

export type ReplayReport = {
  turns: number;
  not_rechecked: number;
  /** `subagent` is given where `seq` is in its log. */
  difference: { seq: number; diff: string; subagent?: string } | null;
};

/** `root` is given where the session is a subagent. */
export type SearchHit = {
  session_id: string;
  seq: number;
  snippet: string;
  kind: 'prompt' | 'reply' | 'run' | 'command' | 'path' | 'url' | 'query' | 'output';
  root?: string;
};

export type Diagnosis = { name: string; level: 'ok' | 'warning' | 'error'; detail: string };

export type DaemonView = { running: boolean; pid: number | null; socket: string; version: string | null };

/** `kept` is the name that the replaced log now has, if there was one. */
export type Restored = { sessions: number; kept: string | null };

export const Progress = z.object({ text: z.string(), done: z.optional(z.number()), total: z.optional(z.number()) });
export type Progress = z.infer<typeof Progress>;

export const Live = z.object({ call: z.string(), output: z.string(), progress: z.nullable(Progress) });
export type Live = z.infer<typeof Live>;

export type JobView = {
  id: string;
  command: string;
  state: 'running' | JobEnd['state'];
  output: string;
  started: string;
  ended: string | null;
};

/** `source` is a settings file, or `remembered`. */
export type RuleView = { effect: 'allow' | 'ask' | 'deny'; rule: string; source: string };
