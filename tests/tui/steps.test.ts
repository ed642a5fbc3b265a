import { expect } from 'vitest';
import { addFlow } from '../support/flows.ts';
import { terminalTest } from './terminal.ts';

const STEPS = [
  { name: 'build', run: 'until [ -f go ]; do sleep 0.05; done' },
  { name: 'signoff', approve: 'Ship it?' },
  { name: 'ship', run: 'echo SHIPPED-$((1+1))' },
];

terminalTest('steps are a live checklist, and an approval from elsewhere is followed by a yes', async (world, open) => {
  addFlow(world, { steps: STEPS });
  await world.run(['trust']);
  const terminal = await open(['/job']);
  await terminal.sees(/● build\n +○ signoff\n +○ ship/);
  world.write('go', '');
  await terminal.sees(/✓ build\n +\? signoff[\s\S]*1\. Yes, approve and go on/);
  await world.run(['approve', (await world.json(['inbox']))[0].id, '--reason', 'LOOKS-RIGHT']);
  await terminal.reads(/LOOKS-RIGHT[\s\S]*To go on, say yes/);
  terminal.enter('yes');
  await terminal.sees('job: executing → done');
  expect(terminal.text()).not.toContain('of 3 steps');
});
