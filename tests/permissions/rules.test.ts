import { expect, test } from 'vitest';
import { ruleProblem, splitRules } from '../../shared/rules.ts';

test.each([
  ['Read, Write Edit,Bash', ['Read', 'Write', 'Edit', 'Bash']],
  ['Bash(git add *, -p) Read', ['Bash(git add *, -p)', 'Read']],
  ['Bash(echo $(date) x),\n Read', ['Bash(echo $(date) x)', 'Read']],
  ['Bash(echo \\) x) Read', ['Bash(echo \\) x)', 'Read']],
  ['Bash (git *)', ['Bash (git *)']],
  [' , ', []],
])('%j splits into its rules', (text, rules) => {
  expect(splitRules(text)).toEqual(rules);
});

test.each(['Read', 'Bash(git:*)', 'Edit(src/**)', 'mcp__a-b__*', 'WebFetch(domain:a.org)'])('%s is a rule', (rule) => {
  expect(ruleProblem(rule)).toBeNull();
});

test.each(['', 'Bash(rm *', 'Bash()', 'Bash( )', 'rm -rf', '(x)', 'mcp__db(drop)'])('%j is named as faulty', (rule) => {
  expect(ruleProblem(rule)).toContain(JSON.stringify(rule));
});
