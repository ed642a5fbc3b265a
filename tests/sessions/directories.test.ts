import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Machine } from '../audit/machine.ts';

test('a directory that cannot be looked at refuses the prompt, and is named', async () => {
  const machine = await Machine.start();
  symlinkSync('loop', join(machine.cwd, 'loop'));
  for (const path of ['loop', 'x'.repeat(300)])
    for (const more of [
      { options: { add_dirs: [path] } },
      { options: { plugin_dirs: [path] } },
      { target: { cwd: path } },
    ])
      await expect.soft(machine.say('hello', more)).rejects.toMatchObject({
        code: 'refused',
        message: expect.stringContaining(path),
      });
});
