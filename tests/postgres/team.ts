import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';
import type { Cluster } from './cluster.ts';

export type Machine = { env: Record<string, string> };
type Team = { world: World; url: string; second: Machine; third: Machine };

export const BYPASS = ['--permission-mode', 'bypassPermissions'];
export const NEVER = new Promise<never>(() => {});

/** Three homes on one database, each with a daemon and a key of its own. The first is the world's. */
export async function teamOn(cluster: Cluster): Promise<Team> {
  const url = await cluster.createDatabase();
  const world = await testWorld({ env: { ANNAL_DATABASE_URL: url } });
  const machine = (name: string): Machine => {
    const home = join(world.root, name);
    mkdirSync(home);
    return { env: { HOME: home, ANTHROPIC_API_KEY: `dummy-key-of-the-${name}-machine` } };
  };
  return { world, url, second: machine('second'), third: machine('third') };
}

export function addSurveyFlow(world: World): void {
  const flow = 'metadata:\n  annal.flow: |\n    params:\n      goal: {type: string}\n    confirm: Survey for {goal}?';
  world.skill('survey', 'Survey the data for $goal.', flow);
}

export const bash = (command: string): { calls: { name: string; input: object }[] } => ({
  calls: [{ name: 'Bash', input: { command } }],
});

export function gate(): { opened: Promise<void>; open(): void } {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

export const requestsMade = (world: World, count: number): Promise<boolean> =>
  until(`request ${count}`, () => world.model.requests.length >= count);
