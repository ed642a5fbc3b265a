import { LONGEST_RETRY_WAIT_MS } from '../../../shared/limits.ts';
import type { Turn } from './turn.ts';

const MAX_RETRIES = 5;
const FIRST_WAIT_MS = 500;

/** The error that ends the turn, if the last failed attempt is not worth another. */
export function givingUp({ faults }: Turn): string | null {
  const last = faults.at(-1);
  if (!last) return null;
  const times = faults.filter(({ cause }) => cause === last.cause).length;
  switch (last.cause) {
    case 'transient':
    case 'overflow':
      return times > MAX_RETRIES ? `${last.message} (gave up after ${times} attempts)` : null;
    case 'alternating_roles':
    case 'no_images':
    case 'max_completion_tokens':
    case 'no_summaries':
    case 'no_past_reasoning':
    case 'output_cap':
      return times > 1 ? last.message : null;
    case 'bad_image':
    case 'refused':
    case 'permanent':
    case 'cancelled':
    case 'crash':
      return last.message;
  }
}

export function retryDelayMs({ faults }: Turn): number {
  const last = faults.at(-1);
  if (last?.cause !== 'transient') return 0;
  return Math.min(last.retry_after_ms ?? FIRST_WAIT_MS * 2 ** (faults.length - 1), LONGEST_RETRY_WAIT_MS);
}
