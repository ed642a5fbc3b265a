import type { Item } from '../../shared/protocol/methods.ts';
import { type Client, newCommandId } from './client.ts';

export type Accepted = Extract<Item, { kind: 'accepted' }>;

/** Cancels that prompt alone. False if its turn is over. */
export function cancelPrompt(client: Client, { session_id: session, seq: prompt }: Accepted): Promise<boolean> {
  return client.request('cancel', { command: newCommandId(), session, prompt }).then(
    ({ cancelled }) => cancelled,
    // The turn's own request fails for the same cause, and reports it.
    () => false,
  );
}
