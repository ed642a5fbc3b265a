import { afterAll } from 'vitest';
import { Cluster } from './cluster.ts';

/** A cluster for the tests of the calling file. */
export async function clusterForFile(): Promise<Cluster> {
  const cluster = await Cluster.create();
  afterAll(() => cluster.remove());
  return cluster;
}
