import { clip } from '../../shared/escape.ts';
import type { Event } from '../../shared/events/index.ts';
import type { TurnEnd } from '../../shared/protocol/views.ts';
import { describeCall } from '../../shared/wording.ts';
import { note, warn } from '../io/output.ts';
import { answeringCommand } from '../render/question.ts';
import type { Printer } from './index.ts';

const RUN_ENDS = ['done', 'failed', 'cancelled'];

function phaseLines({ actor, data: { skill, from, to } }: Event<'phase.changed'>): string[] {
  if (actor === 'model') return [`${skill}: ${from} → ${to} (reported by the model)`];
  // Only the turn's result tells a flow from a plain skill, whose end is no news.
  return from === 'executing' && RUN_ENDS.includes(to) ? [] : [`${skill}: ${from} → ${to}`];
}

function newsIn(event: Event): string[] {
  switch (event.type) {
    case 'notice.given':
      return [`annal: ${event.data.text}`];
    case 'phase.changed':
      return phaseLines(event);
    case 'outputs.recorded':
      return event.data.outputs.map(({ path }) => `output: ${path}`);
    default:
      return [];
  }
}

function detailsIn(event: Event): string[] {
  switch (event.type) {
    case 'tool.started':
      return [`• ${describeCall(event.data)}`];
    case 'tool.refused':
      return [`• ${describeCall(event.data)} refused: ${clip(event.data.reason)}`];
    case 'tool.finished':
      return event.data.error ? [`  ${event.data.name} failed`] : [];
    case 'model.failed':
      return event.data.cause === 'transient' ? [`The request failed: ${clip(event.data.message)}`] : [];
    case 'context.compacted':
      return ['The conversation was compacted.'];
    default:
      return [];
  }
}

function closeWith({ exit, error, result }: TurnEnd): void {
  for (const { skill, phase, confirmed } of result.runs) {
    if (confirmed && RUN_ENDS.includes(phase)) note(`${skill}: executing → ${phase}`);
  }
  if (error !== null) warn(error);
  else if (exit === 130) warn('cancelled.');
  if (exit === 3 && result.question) note(answeringCommand(result.question));
}

/** What stderr gets during a turn, in every format. `detailed` adds tool calls and retries. */
export function commentary(detailed: boolean): Required<Printer> {
  // Stacked skills share an output folder, so each of them reports the same files.
  let last = '';
  return {
    item(item) {
      if (item.kind === 'notice') warn(item.text);
      if (item.kind !== 'event') return;
      const news = newsIn(item.event).join('\n');
      if (news !== '' && news !== last) note(news);
      last = news || last;
      if (detailed) detailsIn(item.event).forEach(note);
    },
    end: closeWith,
  };
}
