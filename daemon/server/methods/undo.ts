import { refusal } from '../../../shared/errors.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

export function undoMethods(_: Runtime): Pick<Handlers, 'diff' | 'undo' | 'redo'> {
  const refuse = (): Promise<never> => Promise.reject(refusal('this build takes no checkpoints.'));
  return { diff: refuse, undo: refuse, redo: refuse };
}
