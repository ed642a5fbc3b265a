import { setImmediate } from 'node:timers/promises';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { Caller } from '../../caller.ts';
import type { EventStore, SessionRow } from '../../store/event-store.ts';
import { markdownOf } from '../report/markdown.ts';
import { pageOf } from '../report/page/page.ts';
import { reportOn } from '../report/report.ts';
import { sendText } from '../send-text.ts';
import { exportJsonLines } from './json-lines.ts';

const DOCUMENTS = { md: markdownOf, html: pageOf };

export async function exportSession(
  store: EventStore,
  session: SessionRow,
  format: ParamsOf<'export'>['format'],
  caller: Caller,
): Promise<null> {
  if (format === 'jsonl') {
    await exportJsonLines(store, session, caller);
    return null;
  }
  const report = await reportOn(store, session, caller);
  if (!report.verification.ok) await caller.send({ kind: 'notice', text: `${report.verdict}. The document says so.` });
  for await (const text of DOCUMENTS[format](report)) {
    await sendText(caller, text);
    await setImmediate();
  }
  return null;
}
