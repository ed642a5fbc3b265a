import type { ChildProcess } from 'node:child_process';
import * as z from 'zod/mini';
import type { Conditions } from '../../shared/conditions.ts';
import type { Reply } from '../../shared/events/model.ts';
import type { Sandbox, ToolSpec, Traits } from '../../shared/events/session.ts';
import type { Inspection, JobEnd, StartedJob, ToolOutcome } from '../../shared/events/tool.ts';
import type { JsonObject } from '../../shared/events/values.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import type { SearchScope } from '../core/message.ts';
import type { Guards } from '../core/permissions/judge.ts';
import type { SeenFile } from '../core/workspace.ts';
import type { BlobCache } from '../files/blob-cache.ts';
import type { Masker } from '../files/mask.ts';
import type { McpTools } from '../mcp/servers.ts';

export type Lifetime = {
  /** Aborted once the call has ended, after which nothing can be started. */
  over: AbortSignal;
  /** Has `work` done then, before the call's ending is given. It gets the process, if one was started. */
  atEnd(work: (child: ChildProcess | undefined) => Promise<void>): void;
};

/** A command's sandbox: the words that go before its shell, and the hosts that it has been refused so far. */
export type Confined = { wrapper: string[]; env: Environment; refused: ReadonlySet<string> };

export type ToolSandbox = {
  settings: Sandbox;
  /** The real path for one that is seen at another place inside. */
  outside(path: string): string;
  /** The session's own folders, in which a `cd` lasts too. */
  folders: string[];
  /** Only for a call that was started as sandboxed. It lasts as long as `call`, and lets the shell use its two `files`. */
  confine?(
    command: { line: string; cwd: string; env: Environment; files: { command: string; cwd: string } },
    call: Lifetime,
  ): Promise<Confined>;
};

export type ToolContext = {
  sandbox?: ToolSandbox | undefined;
  /** ANNAL_HOME. */
  home: string;
  userHome: string;
  /** The session's directory. */
  cwd: string;
  /** Where the last Bash call left off. */
  shellCwd: string;
  addedDirs: readonly string[];
  /** The whole environment of a command. Asking for it makes the folders that it names. */
  shellEnv(): Record<string, string>;
  conditions: Conditions;
  /** The output goes into a skill's body, where a note on the next call's directory would read as part of it. */
  inline?: boolean;
  /** The most that a Read may give, so that it leaves room in the model's window. */
  readBytes: number;
  signal: AbortSignal;
  masker: Masker;
  blobs: BlobCache;
  mcp: McpTools;
  jobs: {
    start(command: string, run: (output: string, signal: AbortSignal) => Promise<JobEnd>): StartedJob;
    /** Resolves once its processes are gone. False if it was not running. */
    stop(id: string): Promise<boolean>;
  };
  /** To be called when a command has printed something. `screen` gives the end of its output. */
  printed?: ((screen: () => string) => void) | undefined;
  /** Whether a rule, or the gate, denies reading this absolute path. */
  isDenied(path: string): boolean;
  /** Whether it is part of a skill that waits for its yes. */
  isGated(realPath: string): boolean;
  guards: Guards;
  /** False where all that allows this fetch is a rule for every host. */
  mayReachPrivate(url: URL): boolean;
  /** Whether a deny or ask rule covers this fetch. */
  isHostGuarded(url: URL): boolean;
  /** Has the model's provider search the web, in a request of its own. Null where it cannot. */
  search: ((request: { system: string; text: string; search: SearchScope }) => Promise<Reply>) | null;
  /** The client's environment, with the settings' variables over it. */
  env: Environment;
  inSkill(realPath: string): boolean;
  /** The file as the session last read or wrote it. */
  seen(realPath: string): SeenFile | undefined;
};

/** Either step may throw: the message becomes the error result that the model sees. */
type Steps<Input> = {
  /** Says what the call would touch, and changes nothing. */
  inspect(input: Input, context: ToolContext): Inspection | Promise<Inspection>;
  run(input: Input, context: ToolContext): Promise<ToolOutcome>;
};

/** The traits that no decision depends on, and that so need not be on record. */
type Handling = {
  /** The pattern of a permission rule about it is a path. */
  takesPath?: true;
  /** The call reads, and starts no process, so its start can be committed with its result. */
  quick?(input: JsonObject): boolean;
};

export type Tool = Steps<JsonObject> & Handling & { spec: ToolSpec };

/** A tool whose steps get checked input. Fields that `input` does not declare are ignored. */
export function defineTool<Input>(
  tool: Steps<Input> &
    Handling & {
      name: string;
      description: string;
      traits: Traits;
      input: z.ZodMiniType<Input>;
      /** A field that is taken, but not offered. */
      unlisted?: string;
    },
): Tool {
  const { name, description, traits } = tool;
  const { type, properties, required } = z.toJSONSchema(tool.input, { override: dropBounds });
  if (tool.unlisted) delete properties?.[tool.unlisted];
  const parse = (input: JsonObject): Input => {
    // Models send null for a field that they mean to leave out.
    const given = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
    const parsed = tool.input.safeParse(given);
    if (parsed.success) return parsed.data;
    const problems = parsed.error.issues.map((issue) => describeIssue(issue, given)).join('; ');
    throw new Error(
      `Invalid input for ${name}: ${problems}. Its fields are ${Object.keys(properties ?? {}).join(', ')}.`,
    );
  };
  return {
    ...tool,
    spec: { name, description, input_schema: { type, properties, required }, traits },
    inspect: (input, context) => tool.inspect(parse(input), context),
    run: (input, context) => tool.run(parse(input), context),
  };
}

/** The schemas go with every request, and a model needs no telling that a path is not empty. */
function dropBounds({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  for (const bound of ['minimum', 'maximum', 'minLength']) delete jsonSchema[bound];
}

function describeIssue(issue: z.core.$ZodIssue, input: JsonObject): string {
  const field = issue.path.join('.');
  if (!(String(issue.path[0]) in input)) return `${field} is missing`;
  if (issue.code === 'invalid_type') return `${field} must be of type ${issue.expected}`;
  if (issue.code === 'invalid_value') return `${field} must be one of ${issue.values.join(', ')}`;
  if (issue.code === 'too_small') return `${field} must not be ${issue.origin === 'string' ? 'empty' : 'negative'}`;
  return `${field} must be a whole number`;
}

export const NonEmpty = z.string().check(z.minLength(1));

/** Some models write every value as a string. */
export const WholeNumber = z.coerce.number().check(z.gte(0), z.refine(Number.isSafeInteger));

export const Flag = z.pipe(
  z.transform((value) => (value === 'true' || value === 'false' ? value === 'true' : value)),
  z.boolean(),
);

export const textOutcome = (text: string, error = false): ToolOutcome => ({ parts: [{ type: 'text', text }], error });

export const CANCELLED_NOTE = 'Stopped: the turn was cancelled.';

/** Set in a command's environment to what its shell runs first. */
export const PRELUDE_VARIABLE = 'ANNAL_PRELUDE';
