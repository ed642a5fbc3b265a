import { expect, test } from 'vitest';
import { runCampaign } from '../crash/campaign.ts';
import { clusterForFile } from './file-cluster.ts';

const cluster = await clusterForFile();

test('every promise holds through a short campaign of kills on PostgreSQL', { timeout: 180_000 }, async () => {
  const createDatabase = (): Promise<string> => cluster.createDatabase();
  const { kills, violations } = await runCampaign({ kills: 15, seed: 2, lanes: 1, createDatabase });
  expect(violations).toEqual([]);
  expect(kills).toBe(15);
});
