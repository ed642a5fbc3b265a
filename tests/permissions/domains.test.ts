// Nothing here is looked up or connected to.
import { expect, test } from 'vitest';
import { judge } from '../../daemon/core/permissions/judge.ts';
import type { Policy } from '../../daemon/core/permissions/policy.ts';
import { isPrivate } from '../../daemon/tools/web/address.ts';
import { hostOf } from '../../shared/hosts.ts';
import { ruleProblem, webRuleProblem } from '../../shared/rules.ts';
import { policyWith } from './policy.ts';

function judged(url: string, fields: Partial<Policy>) {
  const host = hostOf(new URL(url));
  return judge('WebFetch', { kind: 'fetch', url, host, private: isPrivate(host) }, policyWith(fields));
}

test.each([
  ['example.com', 'https://EXAMPLE.com./a', true],
  ['Example.COM.', 'http://example.com:8080', true],
  ['example.com', 'https://www.example.com', false],
  ['example.com', 'https://example.com.other.test', false],
  ['example.com', 'https://other.test/example.com', false],
  ['*.example.com', 'https://a.b.example.com', true],
  ['*.example.com', 'https://example.com', false],
  ['*.example.com', 'https://badexample.com', false],
  ['example.*', 'https://example.org', true],
  ['example.*', 'https://example.other.test', false],
  ['bücher.test', 'https://xn--bcher-kva.test', true],
  ['*.xn--bcher-kva.test', 'https://www.BÜCHER.test', true],
  ['localhost:3000', 'http://localhost:3000', true],
  ['localhost:3000', 'http://localhost:3001', false],
  ['example.com:80', 'http://example.com', true],
  ['example.com:80', 'https://example.com', false],
  ['127.0.0.1', 'http://2130706433', true],
  ['127.0.0.1', 'http://0x7f.1', true],
  ['127.0.0.1', 'http://[::ffff:127.0.0.1]', true],
  ['0177.0.0.1', 'http://127.0.0.1', true],
  ['::1', 'http://[0:0:0:0:0:0:0:1]:81', true],
  ['[::1]:81', 'http://[::1]:81', true],
  ['*', 'https://a.example.com', true],
])('domain:%s and %s: %s', (domain, url, fits) => {
  const rules = [`WebFetch(domain:${domain})`];
  const mode = 'bypassPermissions';
  expect(ruleProblem(rules[0])).toBeNull();
  expect(
    [{ allow: rules }, { mode, ask: rules }, { mode, deny: rules }].map((set) => judged(url, set).verdict),
  ).toEqual(fits ? ['allow', 'ask', 'deny'] : ['ask', 'allow', 'allow']);
});

const PRIVATE = `localhost LOCALHOST. app.localhost printer.local db.internal intranet 0 127.1 10.1.2.3 172.31.0.1 192.168.0.1
  169.254.1.1 100.64.0.1 255.255.255.255 [::] [::1] [fe80::1] [fd00::1] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::10.0.0.1] [2002:a00:1::]`;

test.each(PRIVATE.split(/\s+/))('no rule for every host covers %s, and the rule on offer does', (host) => {
  const url = `http://${host}/`;
  const asked = judged(url, {
    allow: ['WebFetch', 'WebFetch(*)', 'WebFetch(domain:*)', 'WebFetch(domain:*.*)', 'Web*'],
  });
  expect(asked.verdict).toBe('ask');
  expect(judged(url, { allow: asked.rules }).verdict).toBe('allow');
});

test.each([
  'example.com',
  'local.example.com',
  '172.32.0.1',
  '[2001:db8::1]',
  '[::ffff:192.0.2.1]',
  '[64:ff9b::192.0.2.1]',
])('a bare rule covers %s', (host) => expect(judged(`http://${host}/`, { allow: ['WebFetch'] }).verdict).toBe('allow'));

test('an address is judged as a name server would write it', () => {
  expect(['::ffff:127.0.0.1', 'fe80::1%eth0', '::ffff:192.0.2.1'].map(isPrivate)).toEqual([true, true, false]);
});

test('in plan mode the web is asked about, and its rules count', () => {
  const url = 'https://Example.com./';
  expect(judged(url, { mode: 'plan' })).toEqual({ verdict: 'ask', rules: ['WebFetch(domain:example.com)'] });
  expect(judged(url, { mode: 'plan', allow: ['WebFetch'] }).verdict).toBe('allow');
  const search = (fields: Partial<Policy>) => judge('WebSearch', { kind: 'search', query: 'q' }, policyWith(fields));
  expect(search({ mode: 'plan' })).toEqual({ verdict: 'ask', rules: ['WebSearch'] });
  expect(search({ allow: ['WebSearch'], deny: ['websearch'] }).verdict).toBe('deny');
});

test.each([
  'WebFetch(example.com)',
  'webfetch(domain:)',
  'WebFetch(domain:https://example.com)',
  'WebFetch(domain:example.com/docs)',
  'WebFetch(domain:a.test,b.test)',
  'WebFetch(domain:.example.com)',
  'WebSearch(cats)',
])('%s is reported but accepted: it allows nothing, and guards the whole tool', (rule) => {
  expect([ruleProblem(rule), webRuleProblem(rule)]).toEqual([null, expect.stringContaining(JSON.stringify(rule))]);
  const verdictOf = (fields: Partial<Policy>) =>
    rule.startsWith('WebSearch')
      ? judge('WebSearch', { kind: 'search', query: 'cats' }, policyWith(fields)).verdict
      : judged('https://example.com/docs', fields).verdict;
  expect([verdictOf({ allow: [rule] }), verdictOf({ deny: [rule] })]).toEqual(['ask', 'deny']);
});
