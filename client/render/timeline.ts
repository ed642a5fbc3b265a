import type { Event } from '../../shared/events/index.ts';
import { describeEvent, fullText } from './event.ts';
import { localTime } from './words.ts';

/** Turns events, in order, into lines. Its columns are fixed, so that it can follow a live log. */
export function timeline(): (event: Event) => string[] {
  let lastDay = '';
  return (event) => {
    const [day = '', time = ''] = localTime(event.time).split(' ');
    const head = day === lastDay ? [] : [day];
    lastDay = day;
    const columns = [String(event.seq).padStart(5), time, event.actor.padEnd(6), event.type.padEnd(17)];
    const body = fullText(event).map((line) => `${' '.repeat(7)}│ ${line}`);
    return [...head, [...columns, describeEvent(event)].join('  ').trimEnd(), ...body];
  };
}
