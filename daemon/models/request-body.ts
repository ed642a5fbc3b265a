// Frozen: every request ever stored is rebuilt by this join, so it must never change.

export const SEPARATOR = ',';
export const BODY_END = ']}';

export function joinBody(envelope: string, messages: readonly string[]): string {
  return envelope + messages.join(SEPARATOR) + BODY_END;
}
