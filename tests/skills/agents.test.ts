import { expect, test } from 'vitest';
import { builtInTools } from '../../daemon/server/effects/offer.ts';
import { agentTextIn } from '../../daemon/server/project-scan.ts';
import { OWN_TOOLS } from '../../shared/rules.ts';
import { Shelf } from './shelf.ts';

const GUARD = 'hooks: {Stop: [{hooks: [{type: command, command: check}]}]}';
const file = (name, header = '', body = 'Prompt') => `---\nname: ${name}\ndescription: d\n${header}\n---\n${body}\n`;
const named = ({ agents }, name) => agents.find(({ persona }) => persona.name === name);

async function agentWith(header, shelf = new Shelf()) {
  shelf.write('.claude/agents/team/any.md', file('a', header));
  const scan = await shelf.survey();
  return { scan, ...named(scan, 'a') };
}

test('the names that skills and agents are held against are those of the tools', () => {
  const names = [...builtInTools().map(({ name }) => name), 'StructuredOutput'];
  expect(OWN_TOOLS.toSorted()).toEqual(names.sort());
});

test("an agent's fields are read, and what it cannot have is named", async () => {
  const header = [
    'tools: read, Bash(git log *, -p), Task, LS, mcp__db__*',
    'disallowedTools: [Write]\nmodel: inherit\neffort: High\nmaxTurns: 3\npermissionMode: plan\nbackground: yes',
    `memory: user\ncolor: red\n${GUARD}`,
  ];
  expect(await agentWith(header.join('\n'))).toMatchObject({
    persona: {
      tools: ['Read', 'Bash(git log *, -p)', 'Agent', 'LS', 'mcp__db__*'],
      disallowed_tools: ['Write'],
      mode: 'plan',
      max_turns: 3,
      hooks: [{ event: 'Stop', command: 'check' }],
    },
    prompt: 'Prompt',
    model: null,
    effort: 'high',
    background: true,
    warnings: [expect.stringContaining('LS, which Annal lacks'), expect.stringContaining('"memory"')],
  });
});

test.each([
  ['', null],
  ['tools: "*"', null],
  ['tools: []', []],
  ['tools:\n  - Read\n  - Bash(git *)', ['Read', 'Bash(git *)']],
  ['tools: Bash(git', []],
  ['allowed-tools: Read', ['Read']],
])('%j leaves the tools %j', async (header, tools) => {
  expect((await agentWith(header)).persona.tools).toEqual(tools);
});

test.each(['Tools: Read', 'disallowed_tools: Bash', 'permission-mode: plan'])(
  'the misspelt %j is named',
  async (header) => {
    expect((await agentWith(header)).warnings).toEqual([
      expect.stringMatching(/is ignored: .*"(tools|disallowed.?[tT]ools|permissionMode)"/),
    ]);
  },
);

test('a limit holds under each of its spellings', async () => {
  const { persona } = await agentWith('disallowedTools: Write\ndisallowed-tools: Bash');
  expect(persona.disallowed_tools).toEqual(['Write', 'Bash']);
});

test.each(['tools: {Read: true}', 'disallowedTools: Bash(rm', 'tools: [Read'])(
  'an agent with %j is left out, by file and line',
  async (header) => {
    const { scan, persona } = await agentWith(header);
    expect([persona, scan.warnings]).toEqual([undefined, [expect.stringContaining('team/any.md:4: ')]]);
  },
);

test.each(['\n', '\r\n'])(
  'a description may run on over examples, unindented, in lines that end in %j',
  async (end) => {
    const shelf = new Shelf();
    const text = file(
      'a',
      '\n<example>\nContext: a bug\nuser: "Fix it"\n</example>\n\ntools: Read',
      'description: body',
    );
    shelf.write('.claude/agents/a.md', text.replaceAll('\n', end));
    expect(named(await shelf.survey(), 'a')).toMatchObject({
      description: 'd <example> Context: a bug user: "Fix it" </example>',
      persona: { tools: ['Read'] },
      prompt: 'description: body',
    });
  },
);

test('a flag beats the project, which once trusted beats the user and Annal', async () => {
  const shelf = new Shelf();
  shelf.write('../home/.claude/agents/a.md', file('a', '', 'user'));
  for (const name of ['a', 'Explore', 'own']) shelf.write(`.claude/agents/${name}.md`, file(name, GUARD, 'project'));
  shelf.write('.claude/agents/README.md', '# Our agents');
  const prompts = (scan) => ['a', 'Explore', 'own'].map((name) => named(scan, name).prompt.slice(0, 8));

  const trusted = await shelf.survey({ agents: { own: { description: 'd', prompt: 'flag' } } });
  expect([prompts(trusted), trusted.warnings]).toEqual([['project', 'project', 'flag'], []]);
  const untrusted = await shelf.survey({}, false);
  expect(prompts(untrusted)).toEqual(['user', 'You find', 'project']);
  expect(untrusted.warnings).toEqual(Array(2).fill(expect.stringContaining('annal trust')));
  expect(named(untrusted, 'own')).toMatchObject({
    persona: { hooks: [] },
    warnings: [expect.stringContaining('trust')],
  });
});

test.each([{ a: 'text' }, { a: { prompt: 'p' } }, { a: { description: 'd', prompt: 'p', tools: 7 } }])(
  '--agents %j is refused',
  (agents) => expect(new Shelf().survey({ agents })).rejects.toThrow(/^--agents: .*"a"/),
);

test('an agent is given only the skills that the model could load at once', async () => {
  const shelf = new Shelf();
  shelf.add('style', 'description: d', 'STYLE in ${CLAUDE_SKILL_DIR} !`touch ran`');
  shelf.add('flow', 'metadata:\n  annal.flow: |\n    confirm: Go?', 'SECRET');
  shelf.add('barred', 'disable-model-invocation: true', 'SECRET');
  shelf.add('denied', 'description: d', 'SECRET');
  shelf.add('guarded', GUARD, 'SECRET');
  const { scan, ...agent } = await agentWith('skills: style, flow, barred, denied, guarded, absent', shelf);
  const { text, warnings } = agentTextIn(scan, agent, { disallowed_tools: ['Skill(denied)'] });
  expect(text).toMatch(/^Prompt\n\n.*\nSTYLE in \/.*\/skills\/style !`touch ran`$/);
  expect(warnings.map((line) => /skill (\w+):/.exec(line)[1])).toEqual([
    'flow',
    'barred',
    'denied',
    'guarded',
    'absent',
  ]);
});
