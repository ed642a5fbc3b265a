import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testWorld } from '../support/test-world.ts';

test.each(['/job', '/job env=prod'])(
  'resume does not take a run past the question at which it failed: %s',
  async (prompt) => {
    const world = await testWorld();
    const flow = { params: { env: {} }, confirm: 'Sure?', steps: [{ name: 'ship', run: 'touch shipped' }] };
    world.skill('job', '', `metadata:\n  annal.flow: |\n    ${JSON.stringify(flow)}`);
    await world.run(['trust']);
    const { runs } = await world.say(prompt, { code: 3 });
    await world.run(['state', 'fail', 'not today', '--session', world.session]);
    const { err } = await world.run(['resume', runs[0]?.id ?? ''], { code: 2 });
    expect(err).toContain('failed before it was confirmed');
    expect(existsSync(join(world.cwd, 'shipped'))).toBe(false);
  },
);
