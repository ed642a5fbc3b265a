/** Moments at which a crash is hardest to recover from. */
export const FAULT_POINTS = [
  'before-commit',
  'after-commit',
  'after-accept',
  'before-request',
  'after-scratch',
  'after-reply',
  'before-tool',
  'after-tool',
  'during-recovery',
] as const;
export type FaultPoint = (typeof FAULT_POINTS)[number];

const [armed, count = '1'] = (process.env.ANNAL_FAULT_POINT ?? '').split(':');
let passesLeft = Number(count);

/** With `ANNAL_FAULT_POINT=name:n` in its environment, the daemon is killed the nth time that it passes that point. */
export function faultPoint(name: FaultPoint): void {
  if (name === armed && --passesLeft === 0) process.kill(process.pid, 'SIGKILL');
}
