import { isatty } from 'node:tty';
import type { Method, ParamsOf, Results } from '../../shared/protocol/methods.ts';
import { printRecorded, STDOUT, warn } from '../io/output.ts';
import { Progress } from '../io/progress.ts';
import { request } from './request.ts';

/** A command's request: notices and progress go to stderr, and the text of a document to `onText`. */
export function ask<M extends Method>(
  method: M,
  params: ParamsOf<M>,
  onText: (text: string) => void = printRecorded,
): Promise<Results[M]> {
  const progress = new Progress(method);
  let textOnScreen = false;
  return request(method, params, (item) => {
    if (item.kind === 'progress' && !textOnScreen) progress.show(item.done, item.total);
    if (item.kind === 'notice') {
      progress.clear();
      warn(item.text);
    }
    if (item.kind === 'text') {
      // Redrawing the progress line would erase the document's last one.
      textOnScreen = isatty(STDOUT);
      if (textOnScreen) progress.clear();
      onText(item.text);
    }
  }).finally(() => progress.clear());
}
