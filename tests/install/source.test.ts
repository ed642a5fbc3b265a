import { expect, test } from 'vitest';
import { folderName, folderOf } from '../../daemon/install/lock.ts';
import { parseRepository } from '../../daemon/install/source.ts';
import { hashOf } from '../../daemon/install/tree.ts';

const GITHUB = { type: 'github', url: 'https://github.com/acme/tools.git', shown: 'acme/tools', within: '' };

test.each([
  ['acme/tools', GITHUB],
  ['github:acme/tools.git', GITHUB],
  ['https://github.com/acme/tools/', GITHUB],
  ['acme/tools/skills/pdf/', { ...GITHUB, within: 'skills/pdf' }],
  ['acme/tools@pdf#release/1.2', { ...GITHUB, skill: 'pdf', ref: 'release/1.2' }],
  ['https://github.com/acme/tools/tree/v2/skills/pdf', { ...GITHUB, ref: 'v2', within: 'skills/pdf' }],
  ['https://github.com/acme/tools/blob/v2/pdf/SKILL.md', { ...GITHUB, ref: 'v2', within: 'pdf' }],
  ['https://github.com/acme/tools/blob/v2/SKILL.md', { ...GITHUB, ref: 'v2' }],
  ['git@host.example:a/b.git#v1', { type: 'git', shown: 'git@host.example:a/b.git', ref: 'v1' }],
  ['https://token@host.example/a.git?key=k', { type: 'git', shown: 'https://host.example/a.git' }],
  ['ssh://git:word@host.example/a.git', { type: 'git', shown: 'ssh://git@host.example/a.git' }],
])('%s is a source', (text, source) => expect(parseRepository(text)).toMatchObject(source));

test.each([
  'ext::sh -c true',
  'helper://host/a',
  '--upload-pack=true',
  'ssh://-oProxyCommand=true/a',
  'acme/tools#--upload-pack=true',
  'acme/tools#a:b',
  'acme/tools/../../x',
  'https://me:hunter#2@host.example/a.git',
  'https://me:12/hunter@host.example/a.git',
  'tools',
])('%s is none', (text) => {
  expect(() => parseRepository(text)).toThrow(expect.objectContaining({ code: 'refused' }));
  expect(() => parseRepository(text)).not.toThrow('hunter');
});

test('a name is one part of a path', () => {
  expect(['../x', '/etc/a', '..', 'My Skill', 'größe'].map(folderName)).toEqual([
    'x',
    'etc-a',
    'unnamed-skill',
    'my-skill',
    'größe',
  ]);
});

test('a project may be the root folder, as in a container', () => {
  const target = { scope: 'project', root: '/', lock: '/skills-lock.json' } as const;
  expect(folderOf(target, { kind: 'skill', name: 'pdf' })).toBe('/.agents/skills/pdf');
});

test('the hash is the one that npx skills 1.7.4 gave these files', () => {
  const files = { 'SKILL.md': '---\nname: a\ndescription: b\n---\nc\n', 'a-b': '1', 'a/b': '2', _c: '3', Z: '4' };
  const hash = hashOf(
    Object.entries(files).map(([path, text]) => ({ path, bytes: Buffer.from(text), executable: false })),
  );
  expect(hash).toBe('f77022a5aa6377f2efe1f71fa688878a7ae09e95d0b006488ce5b41bb05ad9c2');
});
