/** `refused`: the input was at fault and nothing was done (exit 2). `failed`: the work went wrong (exit 1). */
export type ErrorCode = 'refused' | 'failed';

/** An error whose message is for the user: one or two lines that name the cause and the way out. */
export class AnnalError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export const refusal = (message: string): AnnalError => new AnnalError('refused', message);
export const failure = (message: string): AnnalError => new AnnalError('failed', message);

export const isRefusal = (error: unknown): error is AnnalError =>
  error instanceof AnnalError && error.code === 'refused';

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a system or driver error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}
