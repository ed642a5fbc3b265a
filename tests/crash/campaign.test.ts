import { expect, test } from 'vitest';
import { runCampaign } from './campaign.ts';
import { planRounds } from './plan.ts';

test('every promise holds through a short campaign of kills', { timeout: 180_000 }, async () => {
  const { kills, tables, violations } = await runCampaign({ kills: 25, seed: 1, lanes: 1 });
  expect(violations).toEqual([]);
  expect(kills).toBe(25);
  expect(Object.keys(tables.interrupted)).toEqual(
    expect.arrayContaining([
      'a reply partly shown',
      'a tool begun',
      'several calls running together',
      "a step's command",
    ]),
  );
});

test('a shorter run of the same seed repeats the same rounds', () => {
  expect(planRounds(7, 5)).toEqual(planRounds(7, 25).slice(0, 5));
});
