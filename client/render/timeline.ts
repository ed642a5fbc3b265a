import { describer } from '../../shared/descriptions.ts';
import { clip, oneLine } from '../../shared/escape.ts';
import type { Event } from '../../shared/events/index.ts';
import { localTime } from './table.ts';

/** Turns events, in order, into lines. Its columns are fixed, so that it can follow a live log. */
export function timeline(): (event: Event) => string[] {
  const describe = describer();
  let lastDay = '';
  return (event) => {
    const [day = '', time = ''] = localTime(event.time).split(' ');
    const head = day === lastDay ? [] : [day];
    lastDay = day;
    const { detail, text = '' } = describe(event);
    const words = text.trim();
    const fits = clip(words) === words;
    const columns = [String(event.seq).padStart(5), time, event.actor.padEnd(6), event.type.padEnd(17)];
    const line = [...columns, oneLine(fits && words ? `${detail}: ${words}` : detail)].join('  ').trimEnd();
    return [...head, line, ...(fits ? [] : words.split(/\r?\n/).map((more) => `${' '.repeat(7)}│ ${more}`))];
  };
}
