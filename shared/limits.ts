export const MB = 1024 * 1024;

export const INLINE_CODE_POINTS = 30_000;
export const PROMPT_BYTES = MB;
/** A seal's file: some 49,000 sessions, which fit in one frame. */
export const SEAL_BYTES = 5 * MB;
/** Piped data, and one tool call's output. */
export const DATA_BYTES = 100 * MB;
/** A model's reply: its text, calls and thinking together. */
export const REPLY_BYTES = 16 * MB;
/** One event of a model's stream, or a reply that comes as one body. */
export const EVENT_BYTES = 16 * MB;
/** A whole stream, in which each token may have an event to itself. */
export const RESPONSE_BYTES = 100 * MB;
/** No real reply is so long. One that fails after more is not asked for again, and only this much of it is kept. */
export const FAILED_REPLY_CHARACTERS = 1_000_000;
export const ERROR_BODY_BYTES = MB;
export const CALLS_PER_REPLY = 5000;
/** Levels of objects and arrays in a call's input, or in an MCP tool's schema. */
export const NESTING = 256;
/** A result at the limit of a call's output, with room for its escapes. */
export const MCP_MESSAGE_BYTES = 128 * MB;
export const PDF_BYTES = 50 * MB;
/** What WebFetch takes of anything but a PDF, once it is decompressed. */
export const PAGE_BYTES = 10 * MB;
export const URL_CHARACTERS = 8000;
export const SKILL_BYTES = MB;
export const FRONTMATTER_BYTES = 64 * 1024;
export const YAML_ALIASES = 100;
/** What a skill's placeholders stand for, all together. */
export const SUBSTITUTED_CHARACTERS = 4 * MB;
export const INLINE_COMMAND_CHARACTERS = 128 * 1024;
export const INLINE_COMMAND_PLACEHOLDERS = 1000;
export const STEPS_PER_FLOW = 200;
export const SIGNERS_BYTES = 256 * 1024;
/** What one `skills add` takes from a source, what that source may hold, and one commit of it as git sends it. */
export const INSTALL_BYTES = 100 * MB;
export const INSTALL_FILES = 10_000;
export const SOURCE_FILES = 200_000;
export const DOWNLOAD_BYTES = 500 * MB;
export const SKILLS_PER_PROMPT = 64;
/** A frame from a client. A prompt at its limit fits even if every character is escaped. */
export const FRAME_BYTES = 8 * MB;
/** Setting a longer timer would fire it at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** Between two attempts at a model request, whatever the server asks for. */
export const LONGEST_RETRY_WAIT_MS = 60_000;
/** Each of a hook's outputs. */
export const HOOK_OUTPUT_BYTES = 4 * MB;
/** A larger file is left out of checkpoints. */
export const CHECKPOINT_FILE_BYTES = 10 * MB;
/** What one checkpoint may have to read. For a project's first, that is all of it. */
export const CHECKPOINT_FILES = 100_000;
export const CHECKPOINT_BYTES = 500 * MB;
/** How long checkpoints are kept, and how much those of all projects may take. */
export const CHECKPOINT_DAYS = 30;
export const CHECKPOINT_STORE_BYTES = 2048 * MB;
/** Of a skill's folder, what a run stores as it begins, and each time that files there change under it. */
export const KEPT_SKILL_BYTES = 20 * MB;
export const KEPT_CHANGE_BYTES = 256 * 1024;
/** The files that `test --record` puts in one case. */
export const RECORDED_CASE_BYTES = 20 * MB;
