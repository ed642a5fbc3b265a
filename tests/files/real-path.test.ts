import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { realPath } from '../../daemon/files/real-path.ts';
import { workbench } from '../tools/workbench.ts';

test('links are followed to a path that does not exist yet, and a loop ends', async () => {
  const { root, context, write } = await workbench();
  const at = (name: string): string => join(context.cwd, name);
  symlinkSync(dirname(write('../far/deep/file', '')), at('folder'));
  symlinkSync('folder/../new', at('dangling'));
  symlinkSync('loop', at('loop'));
  expect(realPath(at('folder/a/b'))).toBe(join(root, 'far/deep/a/b'));
  expect(realPath(at('dangling'))).toBe(join(root, 'far/new'));
  expect(realPath(at('loop'))).toBe(at('loop'));
});
