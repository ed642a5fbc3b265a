import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Definition, parseDefinition } from '../../daemon/skills/parse/definition.ts';
import { SkillFault } from '../../daemon/skills/parse/fault.ts';

const file = (header: string): string => `---\n${header}\n---\nBody\n`;
const flow = (...lines: string[]): string =>
  file(['metadata:', '  annal.flow: |', ...lines.map((l) => `    ${l}`)].join('\n'));

function attempt(text: string): Definition | string {
  try {
    return parseDefinition(text);
  } catch (error) {
    if (error instanceof SkillFault) return error.describe('S');
    throw error;
  }
}

test.each([
  ['description: Use it: often\n  and: here', { description: 'Use it: often and: here' }],
  ['description:\n  Starts below: yes', { description: 'Starts below: yes' }],
  ['description: Closes #4', { description: 'Closes #4' }],
  ['description: "Quoted" # a comment', { description: 'Quoted' }],
  ['description: "Quoted" words', { description: '"Quoted" words' }],
  ['description: [WIP] `x`', { description: '[WIP] `x`' }],
  ['description: >-\n  a\n\n  b', { description: 'a b' }],
  ['description: |\n  \u3000\u3000段落', { description: '段落' }],
  ['metadata:\n  annal.flow: {confirm: Sure}', { description: '' }],
  ['description:', { description: 'Body' }],
  ['name: 010\nlicense: see: LICENSE', { name: '010' }],
  ['argument-hint: [a] [b]\narguments: a, b', { argument_hint: '[a] [b]', arguments: ['a', 'b'] }],
  ['allowed-tools:\n- Read\n- Bash(git log *)', { allowed_tools: ['Read', 'Bash(git log *)'] }],
  ['allowed-tools: Read Bash(echo a: b)', { allowed_tools: ['Read', 'Bash(echo a: b)'] }],
  ['disable-model-invocation: True # why\nuser-invocable: "off"', { modelInvocable: false, userInvocable: false }],
  ['base: &base {context: Fork}\n<<: *base\nmodel: inherit', { fork: true, model: null }],
])('%j loads', (header, expected) => {
  expect(attempt(file(header))).toMatchObject(expected);
});

test('a comment above the frontmatter does not hide its guards', () => {
  expect(attempt(`<!-- MIT -->\n${file('context: fork')}`)).toMatchObject({
    fork: true,
    body: { text: 'Body', line: 5 },
  });
});

test.each([
  ['---\nname: x\nBody', 'S:1: the frontmatter is not closed'],
  ['---js\n{}\n---', 'never evaluated'],
  ['---\u2028js\n{}\n---', 'never evaluated'],
  ['---\n# Title\n', 'S:1: the frontmatter is not closed'],
  [file('name: x\n----\ndisable-model-invocation: true'), 'S:3: the frontmatter is not closed'],
  ['+++\nname = "x"\n+++', 'never evaluated'],
  [file('a: !!js/function "function(){}"'), 'not valid YAML'],
  [file('description: "open\nname: x'), 'not valid YAML'],
  [file('description: x\n  disable-model-invocation: true'), 'S:3: the frontmatter is not valid YAML'],
  [file('name: x\nuser-invocable: maybe'), 'S:3: "user-invocable" is neither true nor false'],
  [file('just words'), 'not a YAML map'],
  [file(`a: ${'x'.repeat(70_000)}`), '64 kB'],
  [flow('params:', '  a: {}', 'confrim: Sure?'), 'S:6: unknown key "confrim" in annal.flow. Did you mean "confirm"?'],
  [flow('params:', '  a: {type: file}', '  b:', '    type: nubmer'), 'S:7: unknown type "nubmer"'],
  [flow('params: {a: {defualt: 1}}'), 'Did you mean "default"?'],
  [flow('params: {a: {type: integer, default: 1.5}}'), 'not of type integer'],
  [flow('params: {a: {enum: [md, json], default: jsno}}'), 'Did you mean "json"?'],
  [flow('params: {a: {enum: []}}'), 'not a list of choices'],
  [flow('params: {a-b: {}}'), 'cannot name a parameter'],
  [flow('params: {a: {}, A: {}}'), 'two letter cases'],
  [flow('params: [a]'), 'not a map'],
  [
    flow('params: {goal: {}}', 'confirm: "Do {gaol}?"'),
    'S:5: {gaol} in "confirm" names no parameter. Did you mean "goal"?',
  ],
  [flow('confirm: true'), 'not the text of a question'],
  [flow('estimate: soon'), 'not a number of seconds'],
  [flow('estimate: 1', 'confirm: Do: it'), 'S:5: annal.flow is not valid YAML'],
  [flow(), 'declares nothing'],
  [file('metadata:\n  annal.flow: |\n    params: {}\n  confirm: Sure?'), 'S:5: "confirm" is outside annal.flow'],
  ...[
    'annal.flow:',
    'metdata:\n  annal.flow:',
    'metadata:\n  annal_flow:',
    'metadata:\n  anal.flwo:',
    'metadata:\n  flow:',
  ].map((key) => [file(`${key} |\n    confirm: Sure?`), 'is not read as a flow']),
  [file('metadata:\n  annal:\n    flow: {confirm: Sure}'), 'is not read as a flow'],
  [`${file('name: x')}annal.flow: |\n  confirm: Sure?`, 'S:5: annal.flow is outside the frontmatter'],
  [`${file('name: x')}annal_flow : |`, 'S:5: annal.flow is outside the frontmatter'],
  [flow('confirm: Sure?').replaceAll('  ', '\u00A0\u00A0'), 'S:3: this line is indented with U+00A0'],
  [flow('confirm: Sure?').replaceAll('  ', '\u3000'), 'S:3: this line is indented with U+3000'],
  [flow('confirm: Sure?').replaceAll('  ', ' \u00A0'), 'S:3: this line is indented with U+00A0'],
  [file('\u200Bdisable-model-invocation: true'), 'S:2: this line is indented with U+200B'],
  [file('metadata:\n  annal.flow：confirm'), 'S:3: "annal.flow" is not read as a flow'],
  [file('metadata:\n  annal\\.flow: {confirm: Sure}'), 'S:3: "annal.flow" is not read as a flow'],
  [file('description: d metadata: annal.flow: confirm: Sure?'), 'S:2: "annal.flow" is not read as a flow'],
  ['\\---\n\nname: x\n\n\\---\nBody', 'S:1: the frontmatter is escaped as Markdown'],
  ['a\0b', 'not text'],
])('%j is broken', (text, problem) => {
  expect(attempt(text)).toContain(problem);
});

test('a flow is the same as a string and as a map', () => {
  const text = flow(
    'params:',
    '  目标:',
    '  n: {type: integer, default: 0}',
    '  v: {enum: [3.10, 4], optional: yes}',
    'confirm: Do {目标} in {estimate} s?',
    'estimate: 2.5',
  );
  const params = [
    { name: '目标', type: 'string', required: true },
    { name: 'n', type: 'integer', default: 0, required: false },
    { name: 'v', type: 'enum', choices: ['3.10', 4], default: null, required: false },
  ];
  const expected = { flow: { params, confirm: 'Do {目标} in {estimate} s?', estimate: 2.5 } };
  expect([attempt(text), attempt(text.replace(' |', ''))]).toMatchObject([expected, expected]);
});

const PIECES = [': ', ' #', '`', '"', "'", '[', ']', '{', '*', '&', '|', '>', '- ', '\\', 'word', '数', ' '];
const joined = (pieces: string[]) => fc.array(fc.constantFrom(...pieces)).map((chosen) => chosen.join(''));

test('a description that starts with a word is read as it was written, in any layout', () => {
  const layout = fc.tuple(
    fc.constantFrom('', '\n \n'),
    fc.constantFrom('---', '--- \t'),
    fc.constantFrom('\n', '\r\n'),
  );
  const property = fc.property(joined(PIECES), layout, (rest, [lead, rule, end]) => {
    const text = lead + [rule, `description: A${rest}`, 'context: fork', rule, 'One', 'Two'].join(end);
    const description = `A${rest}`.replace(/ +/g, ' ').trim();
    expect(attempt(text)).toMatchObject({ description, fork: true, body: { text: 'One\nTwo' } });
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
});

test('whatever stands above them, a guard and a flow either hold or break the skill', () => {
  const property = fc.property(joined([...PIECES, '\n', '\n  ', '\ndescription: ', '\nother: ']), (noise) => {
    const guards = 'disable-model-invocation: true\nmetadata:\n  annal.flow: {confirm: Sure}';
    const read = attempt(file(`description: ${noise}\n${guards}`));
    return typeof read === 'string' || (!read.modelInvocable && read.flow?.confirm === 'Sure');
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
});

test.each([
  '```markdown\n---\ndescription: d\n---\nBody\n```',
  '\n~~~~\n---\nname: x\n---\nBody\n~~~~\nEnjoy!',
  'Here it is:\n\n```\n---\nmetadata:\n  annal.flow: |\n    confirm: "Sure?"\n---\nBody\n```',
  '> ---\n> disable-model-invocation: true\n> ---\n> Body',
  ...['annal.flow :', 'annal_flow:', 'annal\\.flow:', '"annal.flow":'].map((key) => `Here:\nmetadata:\n  ${key} |`),
  'Here:\nmetadata:\n&#x20; annal.flow: |',
  'Here:\nmetadata: {annal.flow: {confirm: Sure}}',
])('frontmatter that is wrapped, as in %j, breaks the skill', (text) => {
  expect(() => parseDefinition(text)).toThrow(/the frontmatter is (inside a code fence|not at the top)/);
});

test.each(['Add disable-model-invocation: true to it.', '- annal.flow: makes it a flow', '`annal.flow:` is the key'])(
  'a file that only mentions a guard, as in %j, loads',
  (text) => {
    expect(attempt(text)).toMatchObject({ body: { text }, modelInvocable: true, flow: null });
  },
);

const DOUBLINGS = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');

test.each([
  ['1,000 blanks in a row', `a: b${'\n'.repeat(60_000)}c: d`],
  ['repeats too much', `a0: &a0 x\n${DOUBLINGS}`],
  ['repeats too much', `a: &a x\nb: [${'*a, '.repeat(101)}]`],
  ['nested too deeply', `a: ${'['.repeat(30_000)}`],
  ['is full of "$"', `arguments: ${'$'.repeat(100)}`],
])('frontmatter that would hold up the daemon is broken: %s', (problem, header) => {
  expect(attempt(file(header))).toContain(problem);
});
