const DAY = 86_400;
const UNITS: [RegExp, number][] = [
  [/^(s|secs?|seconds?)$/, 1],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?)$/, 3600],
  [/^(d|days?)$/, DAY],
  [/^(w|weeks?)$/, 7 * DAY],
];
const SPAN = /^(\d+(?:\.\d+)?) *([a-z]+)$/;

/** Such as `90s` or `2 hours`. */
export function spanMs(text: string): number | undefined {
  const [, count, unit = ''] = SPAN.exec(text) ?? [];
  const seconds = UNITS.find(([name]) => name.test(unit))?.[1];
  return seconds && Number(count) * seconds * 1000;
}

/** A time above zero. A bare number is of seconds, as it is to `timeout`. */
export function durationMs(typed: string): number | undefined {
  const ms = Math.ceil(spanMs(typed.trim().toLowerCase().replace(/\d$/, '$&s')) ?? 0);
  return ms > 0 && Number.isSafeInteger(ms) ? ms : undefined;
}
