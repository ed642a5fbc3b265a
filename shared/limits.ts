export const MB = 1024 * 1024;

export const INLINE_CODE_POINTS = 30_000;
export const PROMPT_BYTES = MB;
/** Piped data, and one tool call's output. */
export const DATA_BYTES = 100 * MB;
export const SKILL_BYTES = MB;
export const FRONTMATTER_BYTES = 64 * 1024;
export const SKILLS_PER_PROMPT = 64;
/** A frame from a client. A prompt at its limit fits even if every character is escaped. */
export const FRAME_BYTES = 8 * MB;
/** Setting a longer timer would fire it at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** Between two attempts at a model request, whatever the server asks for. */
export const LONGEST_RETRY_WAIT_MS = 60_000;
