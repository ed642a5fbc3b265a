import type { LoggedEvent } from '../../shared/events/index.ts';
import { decodeEvent, type StoredEvent } from '../store/stored-event.ts';

/** For the commands that must get to the end of a damaged log. */
export function tryDecode(stored: StoredEvent): LoggedEvent | null {
  try {
    return decodeEvent(stored);
  } catch {
    return null;
  }
}
