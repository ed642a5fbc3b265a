import { expect, test } from 'vitest';
import { parseDefinition } from '../../daemon/skills/parse/definition.ts';
import { addFlow } from '../support/flows.ts';
import { testWorld } from '../support/test-world.ts';

const skill = (lines, top = '') =>
  `---\ndescription: x${top}\nmetadata:\n  annal.flow: |\n${lines.map((line) => `    ${line}\n`).join('')}---\n`;

/** The fault, with its line counted within the flow. */
function faultOf(lines, top) {
  try {
    parseDefinition(skill(lines, top));
  } catch (fault) {
    return `${fault.line - 4}: ${fault.message}. ${fault.fix}`;
  }
}

const BEFORE = [
  'params: {env: {enum: [test, prod]}, into: {type: directory}, token: {type: secret, env: TOKEN}}',
  'steps:',
  '  - name: first',
  '    prompt: Go.',
  '    tools:',
  '      - Read',
];

test.each([
  [['- {name: b, run: x, prompt: y}'], /^7: .*both "run" and "prompt"/],
  [['- name: b', '  aprove: Sure?'], /^8: .*Did you mean "approve"/],
  [['- name: b'], /^7: .*does nothing/],
  [['- run: x'], /^7: .*"name"/],
  [['- npm test'], /^7: a step is not a map/],
  [['- {name: first, run: x}'], /^7: two steps/],
  [['- name: b', '  run:'], /^8: "run" is empty/],
  [['- name: b', '  run: [ -f x ]'], /^8: "run" is not text/],
  [['- name: b', '  run: x', '  tools: [Read]'], /^9: "tools" does not apply/],
  [['- name: b', '  run: x', '  timeout: soon'], /^9: "timeout"/],
  [['- name: b', '  run: x', '  retries: -1'], /^9: "retries"/],
  [['- name: b', '  prompt: x', '  retries: 1'], /^9: .*needs a "check"/],
  [['- name: b', '  prompt: x', '  tools: [Raed]'], /^9: .*Did you mean "Read"/],
  [['- name: b', '  prompt: Use ${token}.'], /^8: .*secret "token"/],
  [['- name: b', '  run: x', '  when: {evn: prod}'], /^9: .*Did you mean "env"/],
  [['- name: b', '  run: x', '  when: {env: production}'], /^9: .*test, prod/],
  [['- name: b', '  run: x', '  when: {into: src}'], /^9: .*path/],
  [['- name: b', '  run: x', '  when: env == prod'], /^9: .*not a map/],
  [['- name: b', '  approve: Use {token}?'], /^8: \{token\}/],
  [['- name: b', '  approve: true'], /^8: .*text of a question/],
  [['- name: b', '  approve: Sure?', '  count: 2'], /^9: "count" .*needs "signers"/],
  [['- name: b', '  approve: Sure?', '  signers: ../keys'], /^9: .*outside/],
])('the step %j breaks the skill', (step, fault) => {
  expect(faultOf([...BEFORE, ...step.map((line) => `  ${line}`)])).toMatch(fault);
});

test.each([
  [['steps: []'], /^1: "steps" is not a list/],
  [['confirm: Sure?', 'on_failure: x'], /^2: "on_failure" needs "steps"/],
  [['lock: deploy-{env}'], /^1: \{env\}/],
  [['steps:', '- {name: a, approve: "{x}?"}'], /^2: .*Declare it/],
  [['params: {v: {pattern: v.}}', 'steps:', '- {name: a, run: x, when: {v: one}}'], /^3: .*within its pattern/],
  [['params: {n: {type: integer, max: 3}}', 'steps:', '- {name: a, run: x, when: {n: [3, 4]}}'], /^3: .*its range/],
  [['params:', '  a:', "    pattern: '(?=x)'"], /^3: .*RE2/],
  [['params:', '  a: {type: integer, pattern: x}'], /^2: .*no pattern/],
  [['params:', '  a: {min: 1}'], /^2: "min" does not fit/],
  [['params:', '  a: {type: number, min: 2, max: 1}'], /^2: .*below/],
  [['params:', '  a: {type: number, max: 1, default: 2}'], /^2: .*outside its range/],
  [['params:', '  a: {type: date, default: 2026-02-30}'], /^2: .*type date/],
  [['params:', '  a: {type: secret}'], /^2: .*names no variable/],
  [['params:', '  a: {type: secret, env: T, default: x}'], /^2: unknown key "default"/],
  [['params:', '  a: {type: secret, env: ANTHROPIC_API_KEY}'], /^2: .*needed elsewhere/],
])('the flow %j breaks the skill', (lines, fault) => {
  expect(faultOf(lines)).toMatch(fault);
});

test('steps cannot be forked', () => {
  expect(faultOf(BEFORE, '\ncontext: fork')).toContain('context: fork');
});

test('a list of signers that is missing, malformed or too short is named before anything runs', async () => {
  const world = await testWorld({ api: 'none' });
  addFlow(world, { steps: [{ name: 'a', approve: 'Sure?', signers: 'approvers', count: 2 }] });
  const key = 'ssh-ed25519 AAAAC3Nz';
  for (const [list, why] of [
    [null, "not in the skill's folder"],
    [`# keys\n${key} laptop\n`, 'on its line 2'],
    [`one ${key}\n`, 'lists 1, and 2 must sign'],
  ]) {
    if (list) world.write('.claude/skills/job/approvers', list);
    expect((await world.run(['-p', '/job'], { code: 2 })).err).toMatch(new RegExp(`SKILL.md:\\d: .*${why}`));
    expect((await world.run(['skills', 'check'], { code: 1 })).out).toContain(why);
  }
});

test("a list of signers is blamed on its own step's line", async () => {
  const world = await testWorld({ api: 'none' });
  const steps = ['a', 'b'].flatMap((name) => [`- name: ${name}`, '  approve: Sure?', `  signers: ${name}`]);
  world.write('.claude/skills/job/SKILL.md', skill(['steps:', ...steps]));
  world.write('.claude/skills/job/a', 'one ssh-ed25519 AAAAC3Nz\n');
  expect((await world.run(['-p', '/job'], { code: 2 })).err).toContain('SKILL.md:11: the signers file "b"');
});
