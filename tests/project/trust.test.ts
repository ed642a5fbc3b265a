import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { foldersUpToRoot, projectRoot } from '../../daemon/project/root.ts';
import { isTrusted, setTrust } from '../../daemon/project/trust.ts';
import { folderWith } from './folder.ts';

test('a project is the real path of the nearest git root, or else of the directory', () => {
  const root = folderWith({ 'app/.git/HEAD': '', 'app/a/b/c': '', 'app/module/.git': 'gitdir: x', 'plain/a': '' });
  symlinkSync('app/a', join(root, 'link'));
  const under = (...names: string[]): string[] => names.map((name) => join(root, name));
  expect(under('link/b', 'app/module', 'plain').map(projectRoot)).toEqual(under('app', 'app/module', 'plain'));
  expect(foldersUpToRoot(join(root, 'link/b'))).toEqual(under('app/a/b', 'app/a', 'app'));
});

test('trust is for one project, and lasts until it is revoked', () => {
  const home = folderWith({});
  setTrust(home, '/other', false);
  setTrust(home, '/app', true);
  expect(['/app', '/app/clone', '/other'].map((project) => isTrusted(home, project))).toEqual([true, false, false]);
  setTrust(home, '/app', false);
  expect(isTrusted(home, '/app')).toBe(false);
});
