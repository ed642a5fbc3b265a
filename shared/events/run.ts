import * as z from 'zod/mini';
import { entry, inputFromTool } from './entry.ts';
import { KeptFile, keptBlobs, ParamValue, Skill } from './skill.ts';
import { NamedStep } from './step.ts';
import { HashedFile, JsonObject, person, Seq, Sha256, ShortId, Strings } from './values.ts';

export const Source = z.enum(['message', 'upload', 'history', 'default']);
export type Source = z.infer<typeof Source>;

const candidate = { value: ParamValue, source: Source, seq: z.nullable(Seq) };

/** A file has its `sha256`, and a list of files has `files`. */
export const Param = z.object({
  ...candidate,
  sha256: z.optional(Sha256),
  files: z.optional(z.array(HashedFile)),
  overrode: z.array(z.object(candidate)),
});
export type Param = z.infer<typeof Param>;

export const Params = z.record(z.string(), Param);
export type Params = z.infer<typeof Params>;

/** A value that the user gave for a parameter. */
export const Given = z.object({
  name: z.string(),
  value: ParamValue,
  /** The prompt that gave it. */
  seq: Seq,
  /** As `name=value` or by position; read from prose by the model; or attached. */
  via: z.enum(['typed', 'model', 'upload']),
  /** Why the value cannot be used. */
  fault: z.optional(
    z.enum(['empty', 'type', 'ambiguous', 'no_file', 'many_uploads', 'no_directory', 'pattern', 'range']),
  ),
  /** Words that followed an unquoted string, and may have been meant as part of it. */
  trailing: z.optional(z.string()),
});
export type Given = z.infer<typeof Given>;

export const Confirmation = z.object({
  how: z.enum(['answer', 'flag', 'unasked']),
  ...person,
  time: z.string(),
  seq: Seq,
});
export type Confirmation = z.infer<typeof Confirmation>;

/** A path as it was typed, and the file or directory that it names, if any. */
export const FileFact = z.object({
  typed: z.string(),
  file: z.nullable(HashedFile),
  directory: z.optional(z.string()),
});
export type FileFact = z.infer<typeof FileFact>;

/** `sha256` is null for one that is gone. */
export const ChangedFile = z.object({ path: z.string(), sha256: z.nullable(Sha256) });
export type ChangedFile = z.infer<typeof ChangedFile>;

export const RunEnd = z.enum(['done', 'failed', 'cancelled']);
export type RunEnd = z.infer<typeof RunEnd>;

const skillVersion = {
  skill_sha256: Sha256,
  blob: Sha256,
  path: z.string(),
  files: z.array(HashedFile),
  steps: z.optional(z.array(NamedStep)),
};

export const runEvents = {
  'skill.loaded': entry('input', Skill, { blobs: (skill) => [skill.blob, ...keptBlobs(skill)], streamed: false }),
  'run.started': entry(
    'decision',
    z.object({
      run: ShortId,
      /** Shared by the runs of one stack. It names their output folder. */
      invocation: ShortId,
      skill: z.string(),
      ...skillVersion,
      invoked_by: z.enum(['user', 'model']),
      arguments: z.string(),
      phase: z.enum(['collecting', 'executing']),
      /** The saved state that it starts with. */
      state: JsonObject,
      /** The `Skill` call whose result is this run's body or reply. */
      call: z.nullable(z.string()),
    }),
  ),
  /** The skill changed on disk before the run was confirmed. */
  'run.revised': entry('decision', z.object({ run: ShortId, ...skillVersion })),
  /** Files of an executing run's skill, or its file parameters, that differ from when they were last looked at. */
  'run.files_changed': entry(
    'input',
    z.object({ run: ShortId, files: z.array(ChangedFile), kept: z.optional(z.array(KeptFile)) }),
    { blobs: keptBlobs },
  ),
  'files.inspected': entry('input', z.object({ files: z.array(FileFact) }), { streamed: false }),
  'params.resolved': entry(
    'decision',
    z.object({
      run: ShortId,
      params: Params,
      missing: Strings,
      /** Every value that the current turn has given this run so far. */
      given: z.array(Given),
    }),
  ),
  'run.confirmed': entry('decision', z.object({ run: ShortId, how: Confirmation.shape.how, ...person, prompt: Seq })),
  /** With `actor: "model"` the phase is only reported, and gates nothing. */
  'phase.changed': entry('decision', z.object({ run: ShortId, skill: z.string(), from: z.string(), to: z.string() })),
  /** The body joins `context` as a user message, or with null is the result of the `Skill` call. */
  'skill.expanded': entry(
    'decision',
    z.object({ run: ShortId, skill: z.string(), text: z.string(), context: z.nullable(Seq) }),
  ),
  /** `values` are merged into the state, which `cleared` empties first. */
  'state.saved': entry(
    inputFromTool,
    z.object({ run: ShortId, skill: z.string(), cleared: z.boolean(), values: JsonObject }),
  ),
  /** A skill's script called `annal state fail`. */
  'failure.reported': entry('input', z.object({ run: ShortId, reason: z.string() })),
  /**
   * Start over. Nothing said up to the prompt `floor` counts as history for these runs' skills.
   * With `forget`, everything from their first prompt on leaves the model's context.
   */
  'run.restarted': entry('decision', z.object({ runs: z.array(ShortId), floor: Seq, forget: z.boolean() })),
  /** Where the work folder's contents were moved; null if it was empty. */
  'work.set_aside': entry('input', z.object({ path: z.nullable(z.string()) })),
  'outputs.inspected': entry(
    'input',
    z.object({ folders: z.array(z.object({ invocation: ShortId, files: z.array(HashedFile) })) }),
    { streamed: false },
  ),
  /** The files that are new or changed since the run's last such event. */
  'outputs.recorded': entry('decision', z.object({ run: ShortId, outputs: z.array(HashedFile) })),
  'run.ended': entry(
    'decision',
    z.object({ run: ShortId, skill: z.string(), phase: RunEnd, reason: z.nullable(z.string()) }),
  ),
};
