import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { HostClaim } from '../../daemon/server/lifecycle/host-claim.ts';

const MINUTE = 60_000;
let home: string;

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'annal-'));
  vi.useFakeTimers();
  return () => {
    vi.useRealTimers();
    rmSync(home, { recursive: true });
  };
});

test('another host is refused while the claim is renewed, and told the ways out', () => {
  const claim = new HostClaim(home, 'desk');
  vi.advanceTimersByTime(10 * MINUTE);
  expect(claim.renew()).toBe(true);
  expect(() => new HostClaim(home, 'laptop')).toThrow(/desk.*\n.*ANNAL_HOME.*PostgreSQL/);
});

test('a released home is free at once', () => {
  new HostClaim(home, 'desk').release();
  expect(() => new HostClaim(home, 'laptop')).not.toThrow();
});

test('a host that crashed takes its own home back at once', () => {
  new HostClaim(home, 'desk');
  expect(() => new HostClaim(home, 'desk')).not.toThrow();
});

test('a host that slept through its claim learns that it lost the home, and leaves the new claim alone', () => {
  const slept = new HostClaim(home, 'laptop');
  vi.advanceTimersByTime(10 * MINUTE);
  const current = new HostClaim(home, 'desk');
  expect(slept.renew()).toBe(false);
  slept.release();
  vi.advanceTimersByTime(MINUTE);
  expect(current.renew()).toBe(true);
});
